/* Chooses CPUs, by their index in the map. It fills whole cores before SMT siblings, keeps a program's CPUs
 * together, and keeps jobs near their last CPU and away from memory-bound programs. Pure. */
#pragma once

#include <stdbool.h>

#include "daemon/sched/cpumap.h"

struct placement {
    const struct cpumap *map;
    bool taken[CPUMAP_MAX], had_job[CPUMAP_MAX];
    bool bound_cache[CPUMAP_MAX], bound_node[CPUMAP_MAX]; /* a memory-bound program uses it */
    short taken_of_core[CPUMAP_MAX], free_of_cache[CPUMAP_MAX];
};

void placement_begin(struct placement *placement, const struct cpumap *map);

/* Takes up to 'cores' of a program's previous CPUs, those whose core is still empty, and drops the others. */
void placement_keep(struct placement *placement, cpu_set_t *cpus, int cores, bool memory_bound);

/* Adds to cpus until it has this many, or none is free. */
void placement_grow(struct placement *placement, cpu_set_t *cpus, int cores, bool memory_bound);

/* Takes a CPU for a job, given its previous one or -1. With avoid_memory_bound, the CPU's node must have no
 * memory-bound program. Returns -1 if there is no such CPU. */
int placement_job(struct placement *placement, int previous, bool avoid_memory_bound);
