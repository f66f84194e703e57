/* A summary of one workload class's trials, which the decision cache keeps for later runs. Pure. */
#pragma once

#include "libregul/policy/workload_class.h"

/* It is written to the cache file byte for byte, so it must have no padding. */
struct regul_trial_summary {
    float unfolded_ns; /* a call's time, or 0 if the summary is empty */
    float noise;
    float speeds[2]; /* of one core and of the best folded level, relative to the unfolded region */
    int32_t best_level;
    int32_t trials;
};

/* The summary is empty under contention, and until trials have compared one core with all. */
struct regul_trial_summary regul_trial_summary_make(const struct regul_workload_class *workload);

bool regul_trial_summary_is_valid(const struct regul_trial_summary *summary,
                                  const struct regul_candidates *candidates);

/* Resets a class as if it had made those trials. It stays unfolded until regul_workload_decide. */
void regul_trial_summary_apply(const struct regul_trial_summary *summary,
                               struct regul_workload_class *workload,
                               const struct regul_policy_inputs *inputs);
