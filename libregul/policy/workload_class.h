/* What is known of a region while its calls keep about the same length: both estimators' figures, the
 * controller that they feed, and which trial is due. Pure. */
#ifndef REGUL_POLICY_WORKLOAD_CLASS_H
#define REGUL_POLICY_WORKLOAD_CLASS_H

#include "libregul/policy/budget.h"
#include "libregul/policy/probe.h"
#include "libregul/policy/tally.h"
#include "libregul/policy/types.h"

/* What surrounds a region at the moment. */
struct regul_policy_inputs {
    struct regul_policy policy;
    enum regul_estimator estimator;
    bool contended; /* other programs compete for the cores */
    int free_cores; /* what they leave, while it is crowded */
    bool bound;     /* its threads are bound to places */
    int barriers;   /* in the last call */
    bool may_try;   /* false with --observe and --cores, and where folding is ruled out */
    double fork_ns; /* the cost of an empty unfolded call */
    int64_t now_ns;
    struct regul_budget *budget;
};

struct regul_level {
    float predicted[REGUL_WINDOW]; /* the model's speedups, newest first */
};

struct regul_workload_class {
    struct regul_controller controller;
    float typical_ns;   /* a call's time on the home rung */
    float longest_ns;   /* of a recent call */
    float at_trials_ns; /* typical_ns when the trials began */
    float last_ns;      /* the last observation, or 0 if a trial or a move came after it */
    float noise;
    float model_error;
    int observations; /* since the last trial or move */
    int noise_samples, predictions;
    bool contended, waiting;
    bool yielded; /* folded for a crowd, and not on its merits */
    int64_t used_at_ns;
    int64_t recheck_at_ns, recheck_gap_ns;
    int64_t rest_until_ns, rest_ns; /* no folding until then: folded calls kept overrunning */
    struct regul_tally tally;
    struct regul_window *windows; /* one for each rung; the owner supplies them */
    struct regul_level *levels;
};

/* Starts afresh on a rung, keeping the arrays. */
void regul_workload_reset(struct regul_workload_class *workload, const struct regul_candidates *candidates,
                          int level, double call_ns, const struct regul_policy_inputs *inputs);

/* Takes in an observation on the home rung. If the region or the machine has changed, trials start again. */
void regul_workload_observe(struct regul_workload_class *workload, const struct regul_candidates *candidates,
                            double call_ns, const struct regul_policy_inputs *inputs);

/* Takes in a trial. */
void regul_workload_tried(struct regul_workload_class *workload, const struct regul_candidates *candidates,
                          int level, double current_ns, double trial_ns,
                          const struct regul_policy_inputs *inputs);

/* Takes in the model's speedup on each rung. */
void regul_workload_predicted(struct regul_workload_class *workload,
                              const struct regul_candidates *candidates, const float *speedups, double error);

/* Lets the controller decide. Returns the home rung. */
int regul_workload_decide(struct regul_workload_class *workload, const struct regul_candidates *candidates,
                          const struct regul_policy_inputs *inputs);

/* Unfolds, and stays so for twice as long as the last time. */
void regul_workload_rest(struct regul_workload_class *workload, const struct regul_candidates *candidates,
                         int64_t now_ns);

/* The rung to try now, or -1. An observation at home takes about observation_ns. */
int regul_workload_next_trial(struct regul_workload_class *workload,
                              const struct regul_candidates *candidates, double observation_ns,
                              const struct regul_policy_inputs *inputs);

/* Whether a rung is home, or has had the trials that a decision needs. */
bool regul_workload_proven(const struct regul_workload_class *workload, int level);

/* A rung's speed against home, or 0 if unknown. If source is given it gets the estimator that said so. */
double regul_workload_speed(const struct regul_workload_class *workload, int level,
                            enum regul_estimator *source);

#endif
