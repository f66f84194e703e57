/* A library to preload. It simulates a PMU for every caller of syscall(), PAPI too, by opening a software
 * event in place of each hardware event. An event that counts gives the nanoseconds of CPU time.
 * $SIMULATED_PMU says which events count, and the others are accepted and stay at zero:
 *
 *   all       every event
 *   generic   the kernel's generic events
 *   cycles    only cycles and instructions, as in QEMU
 *   refused   none can be opened
 *
 * If $SIMULATED_CPU_n is set, the events of the PMU with the type n count only on that CPU, as on a hybrid.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    SLOW_CORES_TYPE = 10,
    ARGUMENTS = 6
};

static long (*real_syscall)(long number, ...);

static bool pmu_is(const char *kind)
{
    const char *setting = getenv("SIMULATED_PMU");
    return setting && strcmp(setting, kind) == 0;
}

static long fail(int code)
{
    errno = code;
    return -1;
}

static long open_event(struct perf_event_attr attr, long thread, int cpu, long leader, long flags)
{
    bool generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
    unsigned type = !generic ? attr.type : attr.config >> 32 ? attr.config >> 32 : PERF_TYPE_RAW;
    if (pmu_is("refused"))
        return fail(EACCES);
    if (type == PERF_TYPE_RAW || type == SLOW_CORES_TYPE) {
        char name[32];
        snprintf(name, sizeof name, "SIMULATED_CPU_%u", type);
        const char *text = getenv(name);
        int own_cpu = text ? (int)strtol(text, NULL, 10) : cpu;
        if (cpu >= 0 && cpu != own_cpu)
            return fail(ENOENT);
        cpu = own_cpu;
        bool basic = attr.type == PERF_TYPE_HARDWARE && attr.config <= PERF_COUNT_HW_INSTRUCTIONS;
        bool counts = basic || pmu_is("all") || (generic && pmu_is("generic"));
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = !counts      ? PERF_COUNT_SW_DUMMY
                      : thread < 0 ? PERF_COUNT_SW_CPU_CLOCK
                                   : PERF_COUNT_SW_TASK_CLOCK;
    }
    return real_syscall(SYS_perf_event_open, &attr, thread, cpu, leader, flags);
}

long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    if (!real_syscall)
        real_syscall = dlsym(RTLD_NEXT, "syscall");
    va_list list;
    va_start(list, number);
    void *first = va_arg(list, void *);
    long rest[ARGUMENTS - 1];
    for (int i = 0; i < ARGUMENTS - 1; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_perf_event_open || (long)first == -1)
        return real_syscall(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
    struct perf_event_attr attr = {0};
    memcpy(&attr, first, PERF_ATTR_SIZE_VER0);
    attr.size = sizeof attr;
    return open_event(attr, (int)rest[0], (int)rest[1], rest[2], rest[3]);
}
