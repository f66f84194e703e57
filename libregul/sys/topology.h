/* Chooses the CPUs for a folded team. Until the parts of the topology are loaded, all CPUs count as equal and
 * on one node, and they are taken by number. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#include "libregul/policy/placement.h"

/* Each of these three is for one thread to call, once. The first reads each CPU's NUMA node, and must come
 * before all else. The last takes the cores and caches from hwloc, which lasts milliseconds and calls the
 * dynamic loader, so hold no lock. */
void regul_topology_read_nodes(void);
void regul_topology_find_slow(void);
void regul_topology_load_order(void);

extern bool regul_has_nodes; /* more than one */

/* It is below REGUL_MAX_NODES, and 0 for a CPU that is not known. */
int regul_cpu_node(int cpu);

/* Leaves only the CPUs on a node, or only the fast ones, unless fewer than least would be left. */
void regul_keep_node(cpu_set_t *cpus, int node, int least);
void regul_keep_fast(cpu_set_t *cpus, int least);

/* Lists the CPUs so that those which share a core, a cache or a node are next to each other. */
void regul_order_cpus(const cpu_set_t *cpus, short *order);

struct regul_cpu_request {
    int count;
    cpu_set_t allowed, preferred;
    int near_cpu;                /* or -1 */
    int shares[REGUL_MAX_NODES]; /* that last ran on each node */
};

/* Each node gets CPUs in proportion to its shares. There, whole cores come before their SMT siblings,
 * preferred CPUs before others, and fast ones before slow ones. Equal ones are taken in the topology's order
 * from near_cpu on, so that they share caches. */
void regul_choose_cpus(cpu_set_t *chosen, const struct regul_cpu_request *request);
