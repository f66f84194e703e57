/* Wraps MPI's sessions. A program that uses them need not call MPI_Init, and then has no MPI_COMM_WORLD. */
#pragma once

#include "ompt_tool/mpi/wrap.h"

/* Returns the group of all ranks in some open session, or MPI_GROUP_NULL. No session ends until the caller
 * calls sessions_release_world, which it must do in either case. */
MPI_Group sessions_acquire_world(void);
void sessions_release_world(void);
