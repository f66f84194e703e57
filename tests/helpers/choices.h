/* Checks the CPUs that regul_choose_cpus takes. */
#pragma once

#include <stdlib.h>

#include "libregul/sys/topology.h"
#include "tests/helpers/unit.h"

/* Takes the first and the last CPU of each range. */
#define CPUS(...) cpus((const int[]){__VA_ARGS__, -1})

static inline cpu_set_t cpus(const int *ranges)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (; ranges[0] >= 0; ranges += 2)
        for (int cpu = ranges[0]; cpu <= ranges[1]; cpu++)
            CPU_SET(cpu, &set);
    return set;
}

static inline void assert_choice(struct regul_cpu_request request, cpu_set_t expected)
{
    cpu_set_t chosen;
    regul_choose_cpus(&chosen, &request);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &chosen) != CPU_ISSET(cpu, &expected))
            fail_msg("CPU %d is %s", cpu, CPU_ISSET(cpu, &chosen) ? "chosen" : "not chosen");
}

#define ASSERT_CHOICE(expected, ...) assert_choice((struct regul_cpu_request){__VA_ARGS__}, expected)

static inline void load(const char *root)
{
    setenv("REGUL_ROOT", root, 1);
    regul_topology_read_nodes();
    regul_topology_find_slow();
    regul_topology_load_order();
}
