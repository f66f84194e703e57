/* A simulated machine, which says how long a call of a region takes on some of its cores. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libregul/policy/types.h"

struct machine {
    int cpus;
    int team;        /* the threads that a region asks for. 0 means one for each CPU */
    int nodes;       /* NUMA nodes, each with its own memory bandwidth. 0 means one */
    bool smt;        /* each core has two of the CPUs */
    double slow;     /* the part of the cores that are slow ones */
    int competitors; /* busy threads of other programs */
    double quota;    /* in CPUs, or 0 */
    double noise;    /* relative deviation of a call's time. Half as much again changes only slowly */
    double stalls;   /* in a second. Their lengths have a heavy tail */
};

struct region {
    double work_ns;    /* on one fast core */
    double serial;     /* the part of the work that one share does alone */
    double saturation; /* the cores that use up the memory bandwidth of all nodes, or 0 */
    double overload;   /* the part by which twice as many cores lower that bandwidth */
    double sharing;    /* the part of the work that each further core adds, by writing to shared lines */
    int barriers;
    bool dynamic; /* its loops' schedule. Otherwise each share has the same work */
    bool turns_only;
};

static inline int machine_team(const struct machine *machine)
{
    return machine->team ? machine->team : machine->cpus;
}

/* The state of the machine, and of the one team on it. It starts zeroed, apart from the first two fields. */
struct timeline {
    struct machine machine;
    uint64_t random;
    double now_ns;
    double wander, wandered_at_ns, next_stall_ns;
    double period_ends_ns, period_used_ns; /* of the quota */
    enum regul_way way;                    /* of the last call */
    int cores;
    int carriers;        /* the workers that are ready to carry */
    double spin_ends_ns; /* of the workers */
};

double timeline_uniform(struct timeline *timeline);

/* A call's time on an undisturbed machine, if the call before it ran in the same way. */
double machine_call_ns(const struct machine *machine, const struct region *region, enum regul_way way,
                       int cores);

/* Prepares the threads for a call, and returns the time that regul takes for that. */
double timeline_set_up(struct timeline *timeline, enum regul_way way, int cores);

struct call_time {
    double seen_ns;   /* as regul's clock shows it */
    double steady_ns; /* without noise and stalls, which no choice of cores could avoid */
    bool overran;
};

/* Runs the call that was set up. If it is folded and lasts beyond overrun_ns, it is finished unfolded. */
struct call_time timeline_run(struct timeline *timeline, const struct region *region, double overrun_ns);
