/* Chooses CPUs: whole cores before SMT siblings, a program's together, and jobs away from memory-bound
 * programs and near where they were. Pure. CPUs are known here by their index in the map. */
#ifndef REGUL_DAEMON_SCHED_PLACEMENT_H
#define REGUL_DAEMON_SCHED_PLACEMENT_H

#include <stdbool.h>

#include "daemon/sched/cpumap.h"

struct placement {
    const struct cpumap *map;
    bool taken[CPUMAP_MAX], had_job[CPUMAP_MAX];
    bool bound_cache[CPUMAP_MAX], bound_node[CPUMAP_MAX]; /* a memory-bound program uses it */
    short taken_of_core[CPUMAP_MAX], free_of_cache[CPUMAP_MAX];
};

void placement_begin(struct placement *placement, const struct cpumap *map);

/* Cuts cpus, a program's earlier place, down to at most this many that are still good, and takes them. */
void placement_keep(struct placement *placement, cpu_set_t *cpus, int cores, bool memory_bound);

/* Adds to cpus until it has this many, or none is free. */
void placement_grow(struct placement *placement, cpu_set_t *cpus, int cores, bool memory_bound);

/* Takes a CPU for a job that last had 'previous', or -1. With calm_only it must lie in a node that has no
 * memory-bound program. Returns -1 if there is none. */
int placement_job(struct placement *placement, int previous, bool calm_only);

#endif
