/* Decides who gets which cores. Pure: no clock, no I/O, no allocation.
 *
 * Users get equal shares, and what one does not need goes to the others. So a program that claims too much
 * cannot take cores from another user's share. Within a share every program gets one core, further cores go
 * to the programs that gain most from them, and jobs get the rest. */
#pragma once

#include "daemon/sched/cpumap.h"
#include "libregul/ipc/link.h"

struct policy_user {
    double usage; /* recent use of cores; the user with less wins a tie */
    int ready;    /* queued jobs that could start */
    bool overdue; /* one of them starts even with no core free */

    bool memory_bound; /* these are used only within policy_decide */
    int program_demand, demand, share, used, job_cores;

    int starts; /* result: how many ready jobs to start */
};

struct policy_program {
    int user;                 /* an index in policy.users */
    struct regul_claim claim; /* after checking: a sleeping program wants no core */
    cpu_set_t cpus;           /* in and out: its CPUs, by index in the map */

    int cores;                  /* results */
    int granted_cores, waiting; /* as in struct regul_offer */
};

struct policy_job {
    int user;
    int width;    /* the cores that it keeps busy, at least 1 */
    int cpu;      /* in and out: its CPU, by index in the map, or -1 */
    bool heavy;   /* it uses much memory bandwidth */
    bool overdue; /* it runs even with no core free */

    bool run;       /* results */
    bool too_heavy; /* it may not run, because no CPU is free away from memory-bound programs */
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
