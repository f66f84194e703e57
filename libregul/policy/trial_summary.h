/* A behaviour's trials in brief, for a later run to start from. Pure. */
#ifndef REGUL_POLICY_TRIAL_SUMMARY_H
#define REGUL_POLICY_TRIAL_SUMMARY_H

#include "libregul/policy/workload_class.h"

/* It is stored as it is, so it has no padding. */
struct regul_lesson {
    float unfolded_ns; /* a call's time, or 0 for no lesson */
    float noise;
    float speeds[2]; /* against the unfolded region: of one core, and of the best rung */
    int32_t best_rung;
    int32_t trials;
};

/* Returns an empty lesson until trials have compared one core with all. */
struct regul_lesson regul_lesson_draw(const struct regul_behaviour *behaviour,
                                      const struct regul_ladder *ladder);

bool regul_lesson_fits(const struct regul_lesson *lesson, const struct regul_ladder *ladder);

/* Starts a behaviour afresh, as if it had made those trials. The controller has yet to decide. */
void regul_lesson_teach(const struct regul_lesson *lesson, struct regul_behaviour *behaviour,
                        const struct regul_ladder *ladder, const struct regul_situation *situation);

#endif
