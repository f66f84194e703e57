/* Finds what this machine can sample and count in its memory system, from sysfs and not by CPU model. */
#pragma once

#include <stdint.h>

#include "libregul/include/regul_mem.h"
#include "libregul/sys/pmu.h"

/* Older headers lack these enumerators, and older kernels answer them with EINVAL. */
#define PERF_SAMPLE_DATA_PAGE_SIZE (1U << 22) /* Linux 5.11 */
#define PERF_FORMAT_LOST (1U << 4)            /* Linux 6.0 */

/* Reads and writes, on each kind of core of a hybrid CPU. */
#define REGUL_MAX_SOURCES 6

enum regul_source_kind {
    REGUL_SOURCE_PEBS,
    REGUL_SOURCE_IBS, /* samples every kind of operation, so the others are dropped afterwards */
    REGUL_SOURCE_FAULTS,
    REGUL_SOURCE_CLOCK, /* with the registers, and no address */
    REGUL_SOURCE_TASKS, /* no samples: threads, exec and mappings */
};

struct regul_source {
    enum regul_source_kind kind;
    unsigned accesses;
    bool has_leader; /* the event works only in a group with that leader */
    struct perf_event_attr attr, leader;
    cpu_set_t cpus;
};

/* Finds the hardware's sources of the options' reads and writes. Returns their number, 0 if any kind of
 * access cannot be sampled, or -EINVAL if the minimum latency is out of range. */
int regul_sources_find(const struct regul_mem_options *options, struct regul_source *sources);

/* The period is in faults or nanoseconds. */
void regul_source_software(struct regul_source *source, enum regul_source_kind kind, uint64_t period);

/* One counter of one memory controller. */
struct regul_traffic_counter {
    struct perf_event_attr attr;
    int cpu;
    bool writes;
    double bytes_per_count;
};

/* Visits each counter until the visitor returns other than 0, and returns that. */
int regul_traffic_counters(int (*visit)(void *context, const struct regul_traffic_counter *counter),
                           void *context);
