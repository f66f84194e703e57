/* Where threads really run, whatever their affinity calls say. */
#ifndef THREAD_PLACEMENT_H
#define THREAD_PLACEMENT_H

#include "tests/cases/thread/kernel.h"

/* On x86-64 this makes no call at all, so it does not move a carried share. */
static inline int real_cpu(void)
{
    unsigned cpu = 0;
#if defined __x86_64__
    __builtin_ia32_rdtscp(&cpu);
    return (int)(cpu & 0xfff); /* the node is in the bits above */
#else
    CHECK(inline_syscall(SYS_getcpu, (long)&cpu, 0, 0, 0) == 0);
    return (int)cpu;
#endif
}

static inline bool all_equal(const int *cpus, int team)
{
    for (int i = 1; i < team; i++)
        if (cpus[i] != cpus[0])
            return false;
    return true;
}

#endif
