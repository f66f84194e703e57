/* The daemon's CPUs, and the cores, last-level caches and NUMA nodes that they share, from hwloc. */
#pragma once

#include <sched.h>

#define CPUMAP_MAX CPU_SETSIZE

/* A core, cache or node is identified by the index in the map of its first CPU. */
struct cpumap_cpu {
    int number; /* as the kernel numbers it */
    int core, cache, node;
};

struct cpumap {
    int count;
    int usable_cores; /* fewer than count if there is a CPU quota */
    struct cpumap_cpu cpus[CPUMAP_MAX];
};

/* Constant after cpumap_read_host, so any thread may read it without a lock. */
extern struct cpumap host_cpus;

/* Maps the CPUs that the daemon may use. If hwloc fails, each counts as a core and all share one cache.
 * Returns 0 or -errno. */
int cpumap_read_host(void);

/* Maps the allowed CPUs, or all if that is NULL. The description is NULL for this machine, or one of hwloc's
 * synthetic topologies, such as "pack:2 core:8 pu:2". Returns 0 or -EINVAL. */
int cpumap_read(struct cpumap *map, const char *description, const cpu_set_t *allowed);

/* Sets cpus to the kernel's numbers of the CPUs that share a cache and a node with the one at this index. */
void cpumap_neighbours(const struct cpumap *map, int index, cpu_set_t *cpus);
