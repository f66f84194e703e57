/* The processes that analyse one trace together under mpirun or srun. The launcher's MPI library is opened at
 * run time, so regul needs none to build or to run alone. */
#ifndef REGUL_REPORT_TRACE_PEERS_H
#define REGUL_REPORT_TRACE_PEERS_H

#include <stdbool.h>
#include <stddef.h>

struct peers {
    int self, count; /* the first one writes the report */
};

/* Finds the others, if a launcher started several. Where they cannot work together, the
 * first goes on alone, and for the others this returns false. */
bool peers_join(struct peers *peers);

/* Waits for all, and gives each everybody's item, in order. */
void peers_gather(const struct peers *peers, const void *item, size_t size, void *items);

/* Waits for all, and tells whether all said yes. */
bool peers_agree(const struct peers *peers, bool yes);

/* Afterwards this process is alone. */
void peers_leave(struct peers *peers);

#endif
