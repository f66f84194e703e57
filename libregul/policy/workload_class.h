/* A workload class holds what is known about a region's calls of one rough length. A region may be called
 * on small and on large data, and each needs its own number of cores. The class combines trials (probe.h)
 * with the model's predictions (model.h), passes them to its controller (controller.h), and decides which
 * level to try next. The tuner owns the classes. Pure: no clock, no I/O, no allocation. */
#pragma once

#include "libregul/policy/budget.h"
#include "libregul/policy/history.h"
#include "libregul/policy/probe.h"
#include "libregul/policy/types.h"

/* Everything that a decision depends on, apart from the region's own timings. */
struct regul_policy_inputs {
    struct regul_policy policy;
    enum regul_estimator estimator;
    bool contended; /* other programs compete for the cores */
    int free_cores; /* the cores that they leave, if contended */
    bool bound;     /* the team's threads are bound to places */
    int barriers;   /* in the last call */
    bool may_try;   /* false with --observe and --cores, and where folding is ruled out */
    double fork_ns; /* the cost of an empty unfolded call */
    int64_t now_ns;
    struct regul_budget *budget;
};

struct regul_workload_class {
    struct regul_controller controller;
    float typical_ns;  /* a moving average of a call's time on the current level */
    float longest_ns;  /* of the recent calls */
    float baseline_ns; /* typical_ns when the trials began; they are repeated if it drifts far from this */
    float last_ns;     /* the last observation, or 0 if a trial or a move came after it */
    float noise;       /* the relative standard deviation of one observation */
    float model_error;
    int observations; /* since the last trial or move */
    int noise_samples, predictions;
    bool contended, waiting;    /* the inputs at the last observation */
    bool folded_for_contention; /* it is folded because of contention, and not because trials favoured that */
    int64_t used_at_ns;
    int64_t recheck_at_ns, recheck_gap_ns;      /* measured levels are tried again, at growing intervals */
    int64_t no_folding_until_ns, no_folding_ns; /* the back-off after repeated overruns */
    struct regul_speedup_history history;

    /* The owner supplies the candidates, and two arrays with an element for each of their levels. */
    struct regul_candidates candidates;
    struct regul_window *windows;
    float (*predicted)[REGUL_WINDOW]; /* the model's latest speedups, newest first */
};

/* Forgets everything but what the owner supplied, and starts on the given level. */
void regul_workload_reset(struct regul_workload_class *workload, int level, double call_ns,
                          const struct regul_policy_inputs *inputs);

/* Adds an observation on the current level. If the calls' time or contention has changed, trials restart. */
void regul_workload_observe(struct regul_workload_class *workload, double call_ns,
                            const struct regul_policy_inputs *inputs);

/* Adds a trial in which a call took trial_ns on the given level, and current_ns on the current one. */
void regul_workload_add_trial(struct regul_workload_class *workload, int level, double current_ns,
                              double trial_ns, const struct regul_policy_inputs *inputs);

/* Adds the model's speedup on each level. */
void regul_workload_add_prediction(struct regul_workload_class *workload, const float *speedups,
                                   double error);

/* Moves to another level if the estimates or contention call for it. */
void regul_workload_decide(struct regul_workload_class *workload, const struct regul_policy_inputs *inputs);

/* Unfolds, and allows no folding for a time that doubles with each call of this function. */
void regul_workload_suspend_folding(struct regul_workload_class *workload, int64_t now_ns);

/* Returns the level to try now, or -1. An observation on the current level takes about observation_ns. */
int regul_workload_next_trial(struct regul_workload_class *workload, double observation_ns,
                              const struct regul_policy_inputs *inputs);

/* Whether a level is the current one, or has had enough trials for a decision. */
bool regul_workload_is_measured(const struct regul_workload_class *workload, int level);

/* A level's speed relative to the current one, or 0 if unknown. source, unless NULL, gets the estimator. */
double regul_workload_speed(const struct regul_workload_class *workload, int level,
                            enum regul_estimator *source);
