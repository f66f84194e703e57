/* Where threads really run, whatever their affinity calls say. */
#ifndef THREAD_PLACEMENT_H
#define THREAD_PLACEMENT_H

#include <sched.h>
#include <string.h>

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

/* Reads a list such as "0-2,5", and returns what follows it. */
static inline char *read_cpus(char *text, cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    do {
        long first = strtol(text + (*text == ','), &text, 10);
        long last = *text == '-' ? strtol(text + 1, &text, 10) : first;
        for (; first <= last; first++)
            CPU_SET(first, cpus);
    } while (*text == ',');
    return text;
}

/* The CPUs on which the kernel lets a thread run. */
static inline cpu_set_t kernel_mask(pid_t id)
{
    static const char label[] = "Cpus_allowed_list:";
    char line[8192];
    cpu_set_t mask;
    snprintf(line, sizeof line, "/proc/self/task/%d/status", id);
    FILE *status = fopen(line, "r");
    CHECK(status);
    do
        CHECK(fgets(line, sizeof line, status));
    while (strncmp(line, label, strlen(label)) != 0);
    fclose(status);
    read_cpus(line + strlen(label), &mask);
    return mask;
}

static inline bool all_equal(const int *cpus, int team)
{
    for (int i = 1; i < team; i++)
        if (cpus[i] != cpus[0])
            return false;
    return true;
}

#endif
