/* Measures each node's clock against rank 0's, at the start and again at the end, which gives its drift. */
#pragma once

#include "libregul/store/live.h"

/* All ranks must call it, just after MPI_Init. The process is filled in now and in MPI_Finalize. */
void clocks_begin(struct live_process *process);
