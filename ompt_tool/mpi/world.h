/* The processes that were launched together: MPI_COMM_WORLD, or a session's set "mpi://WORLD". */
#pragma once

#include "ompt_tool/mpi/wrap.h"

/* Gets the rank in the world of each of a group's members. Returns false if one lies outside it. */
bool world_list_members(MPI_Group group, int size, int32_t *members);
