/* The daemon's CPUs, and the cores, last-level caches and NUMA nodes that they share, from hwloc. */
#ifndef REGUL_DAEMON_SCHED_CPUMAP_H
#define REGUL_DAEMON_SCHED_CPUMAP_H

#include <sched.h>

#define CPUMAP_MAX CPU_SETSIZE

/* A core, cache or node is known by the index of its first CPU. */
struct cpumap_cpu {
    int number; /* the kernel's */
    int core, cache, node;
};

struct cpumap {
    int count;
    struct cpumap_cpu cpus[CPUMAP_MAX];
};

/* Maps the allowed CPUs of this machine. If hwloc fails, each is a core and all share one cache. */
void cpumap_read(struct cpumap *map, const cpu_set_t *allowed);

/* Maps one of hwloc's synthetic topologies, such as "pack:2 core:8 pu:2". Returns 0 or -EINVAL. */
int cpumap_imagine(struct cpumap *map, const char *description);

/* The CPUs that share a cache and a node with the one at this index. */
void cpumap_neighbours(const struct cpumap *map, int index, cpu_set_t *cpus);

#endif
