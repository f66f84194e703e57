/* Chooses the CPUs for a folded team. hwloc is opened the first time that there is a real choice to make, and
 * without it the CPUs are taken by number. */
#pragma once

#include <sched.h>

/* Loads the topology, if the mask has more than two CPUs. It calls the dynamic loader, so hold no lock. */
void regul_topology_load(const cpu_set_t *allowed);

/* Chooses among the allowed CPUs: the preferred ones first, whole cores before their SMT siblings, and in the
 * topology's order from near_cpu on, so that they share caches. near_cpu may be -1. */
void regul_choose_cpus(cpu_set_t *chosen, int count, const cpu_set_t *allowed, const cpu_set_t *preferred,
                       int near_cpu);
