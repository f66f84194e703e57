/* The analysers: the processes that analyse one trace together under mpirun or srun. The launcher's MPI
 * library is opened at run time, so regul needs none to build or to run alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct analysers {
    int self, count; /* analyser 0 writes the report */
};

/* Initialises MPI if a launcher started several processes. If MPI cannot be used, rank 0 becomes the only
 * analyser, and this returns false in the other ranks, which should exit. */
bool analysers_join(struct analysers *analysers);

/* Collective, like MPI_Allgather. Returns every analyser's item in order, for the caller to free. */
void *analysers_gather(const struct analysers *analysers, const void *item, size_t size);

/* Collective. Overwrites the item with that of analyser 0. */
void analysers_broadcast(const struct analysers *analysers, void *item, size_t size);

/* Collective. Returns whether every analyser passed true. */
bool analysers_agree(const struct analysers *analysers, bool yes);

/* Finalises MPI. Afterwards this process counts as the only analyser. */
void analysers_leave(struct analysers *analysers);
