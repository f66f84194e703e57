/* A behaviour's trials in brief, for a later run to start from. Pure. */
#ifndef REGUL_POLICY_TRIAL_SUMMARY_H
#define REGUL_POLICY_TRIAL_SUMMARY_H

#include "libregul/policy/workload_class.h"

/* It is stored as it is, so it has no padding. */
struct regul_trial_summary {
    float unfolded_ns; /* a call's time, or 0 for no lesson */
    float noise;
    float speeds[2]; /* against the unfolded region: of one core, and of the best rung */
    int32_t best_level;
    int32_t trials;
};

/* Returns an empty lesson until trials have compared one core with all. */
struct regul_trial_summary regul_trial_summary_make(const struct regul_workload_class *workload,
                                                    const struct regul_candidates *candidates);

bool regul_trial_summary_fits(const struct regul_trial_summary *summary,
                              const struct regul_candidates *candidates);

/* Starts a behaviour afresh, as if it had made those trials. The controller has yet to decide. */
void regul_trial_summary_apply(const struct regul_trial_summary *summary,
                               struct regul_workload_class *workload,
                               const struct regul_candidates *candidates,
                               const struct regul_policy_inputs *inputs);

#endif
