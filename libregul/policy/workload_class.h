/* A workload class holds what is known about a region's calls of one rough length. A region may be called
 * on small and on large data, and each needs its own number of cores. The class keeps the curve (curve.h) up
 * to date, and has its controller (controller.h) choose from it. Pure: no clock and no I/O. */
#pragma once

#include "libregul/policy/budget.h"
#include "libregul/policy/controller.h"
#include "libregul/policy/history.h"
#include "libregul/policy/types.h"

/* Everything that a decision depends on, apart from the region's own timings. */
struct regul_policy_inputs {
    double min_gain;     /* --min-gain */
    double max_slowdown; /* --max-slowdown as a fraction, or negative for none */
    bool job_waits;      /* a job or a program at the daemon would use a core that is given up */
    bool lends;          /* the team claims fewer cores than the region would use unfolded */
    double limit;        /* the cores that a quota or the daemon allows, or 0 */
    bool contended;      /* other programs compete for the cores */
    int free_cores;      /* the cores that they leave, if contended */
    bool bound;          /* the team's threads are bound to places */
    bool carries;        /* short calls are folded by carry */
    bool one_core_only;  /* no other folded level can run */
    bool by_turns;       /* the last call was folded by turns, so an overrun has used that much CPU time */
    int barriers;        /* in the last call */
    bool may_try;        /* false with --observe and --cores, and where folding is ruled out */
    int phase_cores;     /* those that the phase tuner gives the region, or 0 */
    bool own_fork;       /* the phase tuner has calls on all cores carried too */
    double
        default_slowdown; /* the calls' time without regul over their usual time, if the phase tuner knows */
    enum regul_estimator estimator;
    int64_t now_ns;
    struct regul_budget *budget;
};

struct regul_workload_class {
    struct regul_candidates candidates;
    struct regul_controller controller;
    short preferred;          /* the level that it would move to, if the phase tuner left it the choice */
    struct regul_terms terms; /* at the last observation */
    struct regul_curve alone,
        *curve; /* the second is the one in use: "alone", or "shared" under contention */
    struct regul_curve shared;
    bool keeps_to_free_cores; /* contention sets the limit */
    bool top_is_stale;        /* it has had no trial since the calls changed, or in this run */
    float typical_ns;         /* a moving average of a call's time on the current level */
    float longest_ns;         /* of the recent calls */
    float baseline_ns;        /* typical_ns when the trials began */
    float last_ns;            /* the last observation, or 0 if a trial or a move came after it */
    float noise;              /* the relative standard deviation of one observation */
    int observations;         /* since the last trial or move */
    int noise_samples;
    int64_t used_at_ns, decided_at_ns;
    int64_t tried_at_ns[REGUL_MAX_LEVELS];
    struct regul_backoff recheck, no_folding;
    struct regul_speedup_history history;
    float storage[]; /* for both curves */
};

/* Returns NULL if there is no memory. The caller resets the class before using it, and frees it with free. */
struct regul_workload_class *regul_workload_allocate(const struct regul_candidates *candidates);

/* Forgets everything, and starts on a level where a call takes call_ns. */
void regul_workload_reset(struct regul_workload_class *workload, int level, double call_ns, int64_t now_ns);

/* Assumes that the top level is slower than the one below it, until a trial shows otherwise. */
void regul_workload_doubt_top(struct regul_workload_class *workload);

/* Adds an observation on the current level. If the calls' time has changed, trials start again. */
void regul_workload_observe(struct regul_workload_class *workload, double call_ns, int64_t now_ns);

/* What the trials so far have shown may no longer hold. */
void regul_workload_distrust_trials(struct regul_workload_class *workload, int64_t now_ns);

/* A call's mean time in an observation on another level, and in those around it on the current one. */
struct regul_comparison {
    int level; /* or -1 for none */
    double before_ns, trial_ns, after_ns;
    double without_longest_ns; /* trial_ns without the call that may have stalled */
};

void regul_workload_add_trial(struct regul_workload_class *workload, const struct regul_comparison *times,
                              int64_t now_ns);

/* Takes in the inputs, and moves to another level if they or the curve call for it. While little changes, it
 * saves its time on most observations, and returns false. */
bool regul_workload_decide(struct regul_workload_class *workload, const struct regul_policy_inputs *inputs);

/* Moves up to the limit, or unfolds if it is there already, and backs off from folding for at least that
 * long. */
void regul_workload_suspend_folding(struct regul_workload_class *workload, int64_t least_ns, int64_t now_ns);

/* A call's expected time on a level. */
double regul_workload_call_ns(const struct regul_workload_class *workload, int level);

static inline struct regul_choice regul_workload_choice(const struct regul_workload_class *workload)
{
    return (struct regul_choice){&workload->candidates, workload->curve, workload->terms};
}
