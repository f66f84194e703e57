/* Counts the calling thread's events through perf_event_open, for CPUs that PAPI does not know and
 * programs that use PAPI themselves. A name is "kernel:" and either one of perf's generic names, such as
 * "kernel:cache-misses", or the numbers TYPE:CONFIG:CONFIG1 of a perf_event_attr. It counts user mode,
 * unless it ends in ":k" for kernel mode or ":uk" for both. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define REGUL_KERNEL_PREFIX "kernel:"

struct regul_kernel_name {
    const char *name;
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* The generic events. The last has no name. */
extern const struct regul_kernel_name regul_kernel_names[];

/* What read() gives, in the kernel's order. */
struct regul_kernel_reading {
    uint64_t count, enabled_ns, running_ns;
};

struct regul_kernel_event {
    int fd;
    uint64_t id; /* shows whether the program has reused fd for something else */
    struct regul_kernel_reading start;
    bool unscaled; /* the caller may set it: a count that covers only part of the time is then -EAGAIN */
};

/* Fills in attr for a name, with or without its prefix. Returns false if it is not one of the kernel's. */
bool regul_kernel_event_parse(const char *name, struct perf_event_attr *attr);

/* These return -errno on failure: -EBADF if the program has closed the descriptor. */
int regul_kernel_event_open(struct regul_kernel_event *event, const char *name);
int regul_kernel_event_start(struct regul_kernel_event *event);
int64_t regul_kernel_event_stop(struct regul_kernel_event *event);
void regul_kernel_event_close(struct regul_kernel_event *event);

/* The events between two readings, scaled up if the counter was multiplexed. Returns -EAGAIN if the event was
 * counted for too small a part of the time. */
int64_t regul_kernel_event_scale(const struct regul_kernel_reading *start,
                                 const struct regul_kernel_reading *end);
