/* Detects whether other programs compete for this process's cores, from two sources. A run-queue sample
 * (the number of runnable threads) reacts within milliseconds, but also counts threads that take no time from
 * this process. The CPUs' busy time is reliable but slow, and overrules the samples. Pure. */
#pragma once

#include "libregul/policy/backoff.h"

/* It starts zeroed. The first three fields are the result. */
struct regul_contention {
    bool contended;
    bool unsure;        /* the next run-queue samples may change the result, so take them soon */
    int free_cores;     /* the cores that are left to this process, if contended */
    int evidence;       /* rises with each sample that shows contention, and falls with each that does not */
    int clear_readings; /* busy-time readings in a row that showed no contention */
    struct regul_backoff ignore; /* for samples that the busy time has refuted */
};

/* What this process asks of the machine. */
struct regul_demand {
    int cpus;   /* in its affinity mask */
    int wanted; /* the cores that it would use unfolded */
    int awake;  /* the most of its own threads that may be runnable; at least one is */
};

/* Adds a sample of the runnable threads on the process's CPUs. It takes several samples to find contention,
 * except that the first one is enough by itself. */
void regul_contention_add_run_queue(struct regul_contention *contention, struct regul_demand demand,
                                    int runnable, bool first, int64_t now_ns);

/* Adds the mean number of cores that other programs have kept busy since the last reading. */
void regul_contention_add_busy_time(struct regul_contention *contention, struct regul_demand demand,
                                    double other_cores, int64_t now_ns);
