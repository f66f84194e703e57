/* Checks that a new thread may use all of the program's CPUs. The case sets cpu_count before any region. */
#ifndef STATE_CPUS_H
#define STATE_CPUS_H

#include <sched.h>

#include "tests/cases/case.h"

static int cpu_count;

static inline int count_cpus(void)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    return CPU_COUNT(&mask);
}

static inline void *check_thread(void *unused)
{
    CHECK(count_cpus() == cpu_count);
    return unused;
}

#endif
