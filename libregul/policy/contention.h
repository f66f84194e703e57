/* Decides whether other programs compete for the cores. A glance at the number of runnable threads answers
 * within milliseconds, but cannot tell whose they are. A reading of the CPUs' busy time can, and is slow.
 * Pure. */
#ifndef REGUL_POLICY_CONTENTION_H
#define REGUL_POLICY_CONTENTION_H

#include <stdbool.h>
#include <stdint.h>

struct regul_contention {
    bool contended;
    bool unsure;    /* the next glances may change the verdict */
    int free_cores; /* this process's part of them, while it is crowded */
    int evidence, calm_readings;
    int64_t distrust_until_ns, distrust_ns;
};

struct regul_demand {
    int cpus;
    int wanted; /* the cores that the process would use unfolded */
    int awake;  /* at least one of its threads is taken to be runnable, and at most this many */
};

/* Takes in the runnable threads on the process's CPUs. The first glance is believed by itself. */
void regul_contention_add_run_queue(struct regul_contention *contention, struct regul_demand demand,
                                    int runnable, bool first, int64_t now_ns);

/* Takes in the cores that others have kept busy since the last reading. */
void regul_contention_add_busy_time(struct regul_contention *contention, struct regul_demand demand,
                                    double other_cores, int64_t now_ns);

#endif
