/* Measures each node's clock against rank 0's, at the start and again at the end, which gives its drift. */
#ifndef REGUL_MPI_CLOCKS_H
#define REGUL_MPI_CLOCKS_H

#include "libregul/store/live.h"

/* All ranks must call it, just after MPI_Init. The process is filled in now and in MPI_Finalize. */
void clocks_begin(struct live_process *process);

#endif
