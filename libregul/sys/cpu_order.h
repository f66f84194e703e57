/* Lists the machine's CPUs so that those which share a core or a cache are next to each other, from hwloc. */
#pragma once

#include <sched.h>

struct regul_cpu_place {
    short cpu, core;
};

/* Returns their number, or 0 without hwloc. It calls the dynamic loader, so hold no lock. */
int regul_cpu_order_read(struct regul_cpu_place places[static CPU_SETSIZE]);
