/* Measures each node's clock against rank 0's, at the start and again at the end, which gives its drift. */
#pragma once

#include "libregul/store/live.h"

#define WORLD_MASK ((INT64_C(1) << 53) - 1) /* keeps a process's "world" exact in any reader of JSON */

/* All ranks must call it, just after MPI_Init. The process is filled in now and in MPI_Finalize. */
void clocks_begin(struct live_process *process);
