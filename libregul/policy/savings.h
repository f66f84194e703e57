/* Estimates, one observation at a time, how a region's time compares with running it unfolded, and with
 * running it on each smaller number of cores. Pure. */
#pragma once

#include "libregul/policy/tuner.h"

struct regul_observation {
    const struct regul_tuner *before; /* a copy of the tuner from just before regul_tuner_conclude */
    const struct regul_tuner *after;
    const struct regul_policy_inputs *inputs;
    bool folded;   /* the calls really ran on fewer cores */
    bool overran;  /* as given to regul_tuner_conclude */
    bool interval; /* the "calls" are intervals between the barriers of one long call */
};

void regul_savings_count(struct regul_savings_stats *savings, const struct regul_observation *observation);
