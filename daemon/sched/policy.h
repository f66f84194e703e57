/* Shares out the cores. Pure: no clock, no I/O, no allocation.
 *
 * Users get equal shares, and what one does not need goes to the others, so no claim wins more than a share
 * from a user who has work. Within a share every program gets one core, further cores go to the programs that
 * gain most, and jobs get the rest. */
#ifndef REGUL_DAEMON_SCHED_POLICY_H
#define REGUL_DAEMON_SCHED_POLICY_H

#include "daemon/sched/cpumap.h"
#include "libregul/ipc/link.h"

struct policy_user {
    double usage; /* lately; it breaks ties */
    int ready;    /* queued jobs that could start */
    bool overdue; /* one of them starts even with no core free */

    bool memory_bound; /* workings */
    int program_demand, demand, share, used, job_cores;

    int starts; /* result */
};

struct policy_program {
    int user;                 /* index */
    struct regul_claim claim; /* as far as it is believed: one that sleeps wants no core */
    cpu_set_t cpus;           /* its last place, and then its new one, by index in the map */

    int cores;                  /* results */
    int granted_cores, waiting; /* as in struct regul_offer */

    int extra_cores; /* working */
};

struct policy_job {
    int user;
    int width;    /* the cores that it keeps busy: at least 1 */
    int cpu;      /* its last place, and then its new one, or -1 */
    bool heavy;   /* on memory */
    bool overdue; /* it runs even with no core free */

    bool run;    /* results */
    bool barred; /* it had a core, but is too heavy for its neighbours */
};

struct policy {
    const struct cpumap *map;
    int capacity; /* the cores that other load leaves */
    struct policy_user *users;
    struct policy_program *programs;
    struct policy_job *jobs; /* the most urgent first */
    int user_count, program_count, job_count;
};

void policy_decide(struct policy *policy);

#endif
