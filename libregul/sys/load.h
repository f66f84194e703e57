/* How busy other processes keep the CPUs that this one may use, from two readings of /proc/stat.
 * Not thread-safe: callers must serialize. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct regul_load {
    double own_cores, other_cores; /* busy on average between the last two readings */
    cpu_set_t idle;                /* the CPUs that were mostly idle then */
    int64_t read_at_ns, own_ns;
    uint32_t busy_ticks[CPU_SETSIZE];
};

/* Opens /proc/stat and keeps it open. Each opening briefly takes the program's lowest free descriptor, so do
 * it from a thread of the program's. A reading opens it again only if the program has closed it. */
bool regul_load_open(const char *root);
void regul_load_close(void);

/* The whole machine's CPUs, or none if they are unknown. A container may hide some from libc and from sysfs's
 * list of that name. */
void regul_load_online_cpus(cpu_set_t *online);

/* The runnable threads on the whole machine, the caller included, or 0. It too keeps its file open. */
int regul_load_runnable(const char *root);

/* Takes a reading, given the process's own CPU time. The first one after zeroing only sets the start.
 * Returns whether the figures are new. The root is "" except in tests. */
bool regul_load_read(struct regul_load *load, const char *root, const cpu_set_t *allowed, int64_t own_ns,
                     int64_t now_ns);
