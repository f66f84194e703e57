/* The topology of the CPUs that this process may use, from hwloc. */
#pragma once

#include <stddef.h>

#include "libregul/sys/machine.h"

#define CALIB_CACHE_LEVELS 5

struct calib_layout {
    struct regul_machine machine;
    int packages, nodes, cores; /* sockets, NUMA nodes and physical cores */
    int cache_levels;
    size_t cache_bytes[CALIB_CACHE_LEVELS]; /* of one data cache of each level */
    size_t last_level_bytes;                /* of all last-level caches together, or 0 if unknown */
    size_t memory_bytes;
    int cpu_order[CPU_SETSIZE]; /* the allowed CPUs, with those that share the least hardware first */
};

/* Returns 0 or -errno. */
int calib_layout_read(struct calib_layout *layout);
