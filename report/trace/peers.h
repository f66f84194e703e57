/* The analysers: the processes that analyse one trace together under mpirun or srun. The launcher's MPI
 * library is opened at run time, so regul needs none to build or to run alone. */
#ifndef REGUL_REPORT_TRACE_PEERS_H
#define REGUL_REPORT_TRACE_PEERS_H

#include <stdbool.h>
#include <stddef.h>

struct peers {
    int self, count; /* analyser 0 writes the report */
};

/* Initialises MPI if a launcher started several processes. If MPI cannot be used, rank 0 becomes the only
 * analyser, and this returns false in the other ranks, which should exit. */
bool peers_join(struct peers *analysers);

/* Collective, like MPI_Allgather: items receives every analyser's item, in order. */
void analysers_gather(const struct peers *analysers, const void *item, size_t size, void *items);

/* Collective. Returns whether every analyser passed true. */
bool peers_agree(const struct peers *analysers, bool yes);

/* Finalises MPI. Afterwards this process counts as the only analyser. */
void peers_leave(struct peers *analysers);

#endif
