/* Makes the choices that hold for all the short regions of a program phase together. Two things cannot be
 * judged in one region alone. Neighbouring regions find their data in the caches where the last one left it,
 * so each may be fastest where the others are although all would be faster elsewhere. And a team changes
 * between the runtime's fork and regul's own only at a cost far above that of a short call.
 *
 * Speed here is the time on the clock, serial code between the calls included, for a given amount of work.
 * A call's work is its region's usual time, which the caller must not change during a trial. A trial of
 * another mode goes on for as long as it has lost next to nothing, and the mode is kept if it lasts.
 *
 * It starts zeroed. Pure: no clock, no I/O, no allocation. */
#pragma once

#include "libregul/policy/budget.h"
#include "libregul/policy/candidates.h"
#include "libregul/policy/types.h"

#define REGUL_PHASE_ALL_CORES REGUL_MAX_CORES

struct regul_phase_mode {
    short cores;   /* of every short region, or 0 if each has those that its own tuner prefers */
    bool own_fork; /* a call on all its cores is carried too, so it uses regul's fork, join and barrier */
};

/* The calls of short regions since the last regul_phase_conclude. The caller adds to it. */
struct regul_phase_slice {
    int64_t elapsed_ns, work_ns;
    int64_t core_work_ns;     /* each call's work, times its cores */
    int64_t synchronizations; /* calls and barriers */
    bool alternates;          /* more than one region was called */
    bool differs;             /* a trial has changed how a call ran */
};

struct regul_phase_sum {
    double elapsed_ns, work_ns, synchronizations;
};

struct regul_phase_tuner {
    struct regul_phase_slice slice;
    struct regul_phase_mode mode, trial;
    bool on_trial;
    unsigned moves; /* changes of the mode */
    /* The short regions' time without regul over their work, or 0 until a trial has measured it. */
    float default_slowdown;

    struct regul_phase_sum usual, tried; /* a moving sum in the current mode, and the sum over the trial */
    double settled_ns;                   /* since the last trial or move, or in a trial since its start */
    double interval_ns;                  /* between synchronizations when the retries last began, or 0 */
    double warm_up_ns;                   /* that the trial has lost in its first slice */
    double log_default;                  /* the time without regul over that in the current mode */
    int default_trials;
    int alternative; /* the index in "retries" of the one on trial */
    struct regul_backoff retries[REGUL_MAX_LEVELS + 2];
};

struct regul_phase_inputs {
    int cores;     /* the most that a region uses */
    bool carries;  /* regul's own fork is possible */
    bool may_fold; /* false if the user has fixed the cores */
    int64_t now_ns;
    struct regul_budget *budget;
};

/* The mode for the next call. */
static inline struct regul_phase_mode regul_phase_next_mode(const struct regul_phase_tuner *tuner)
{
    return tuner->on_trial ? tuner->trial : tuner->mode;
}

/* Takes in the slice and clears it. It may begin or end a trial, and change the mode. */
void regul_phase_conclude(struct regul_phase_tuner *tuner, const struct regul_phase_inputs *inputs);

/* Ends a trial without a verdict, because others now want cores. The mode stays for afterwards. */
void regul_phase_interrupt(struct regul_phase_tuner *tuner);
