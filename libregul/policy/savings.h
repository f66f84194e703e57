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
    bool own_fork; /* the calls were carried on all their cores */
};

void regul_savings_count(struct regul_savings_stats *savings, const struct regul_observation *observation);

/* What a short call would have taken without regul, or 0 if unknown. The slowdown is the phase tuner's, and
 * applies to the region's usual time. */
double regul_savings_default_ns(const struct regul_tuner *tuner, double slowdown, double usual_ns,
                                double call_ns, int barriers);

/* Counts calls that the region's tuner does not see. Each took call_ns, and would have taken default_ns
 * without regul. "changed" says that they did not run as they would have then. */
void regul_savings_count_calls(struct regul_savings_stats *savings, int calls, int64_t call_ns,
                               double default_ns, bool changed);
