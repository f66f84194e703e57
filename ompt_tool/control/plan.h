/* Plans one call or barrier interval: turns the cores that the tuner or the user has chosen into a way to run
 * it, claims those cores, and prepares the threads. */
#pragma once

#include "ompt_tool/control/regulator.h"

struct plan {
    int cores;
    enum regul_way way;
    enum regul_fold fold; /* the way that the user prefers */
    bool folded;          /* fewer cores were chosen, though the way may have turned out to be parallel */
    bool forced;          /* the choice is not the tuner's */
    bool own_fork;        /* it is to be carried although it keeps all its cores */
    bool in_phase;        /* the phase tuner measures it */
    bool phase_trial;     /* the trial is that tuner's, so the region's own must not see the call */
    bool trial, sampled, timed;
    bool claim_updated; /* which takes time, so now_ns is out of date */
    int64_t now_ns;     /* 0 unless it is timed */
    int64_t overrun_ns; /* the time after which the monitor unfolds it, or 0 for never */
};

/* The cores that the user or the region's own tuner has chosen. */
struct plan plan_choose_cores(struct regulator *regulator, const struct region *region);

/* Also claims the cores and alerts the monitor. If the way is carry, the call is prepared for carry_begin. */
struct plan plan_make(struct regulator *regulator, struct region *region);

/* Pins or unpins the real threads, and sets how they wait. */
void plan_apply(struct regulator *regulator, struct region *region, const struct plan *plan);

/* Whether the region wants more cores than the launcher has allotted. It then runs on those without trials:
 * a quota may be exceeded for a moment, but an allotment may not. */
bool plan_exceeds_allotment(const struct region *region);

/* How the threads of an unfolded call wait. */
enum waits plan_unfolded_waits(const struct regulator *regulator, const struct region *region);
