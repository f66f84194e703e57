/* A summary of one workload class's trials, which the decision cache keeps for later runs. Pure. */
#pragma once

#include "libregul/policy/workload_class.h"

#define REGUL_SUMMARY_POINTS 4

struct regul_trial_summary {
    float unfolded_ns; /* a call's time, or 0 if the summary is empty */
    float noise;       /* of an observation */
    float error;       /* the standard error of the fastest point, which also stands for the others */
    struct regul_summary_point {
        int cores;      /* of a folded level, or 0 if the point is not used */
        float slowdown; /* the logarithm of its time over the unfolded time */
    } points[REGUL_SUMMARY_POINTS];
};

/* It has the lowest measured level, and those nearest to the fastest. It is empty under contention, and until
 * a trial has compared the top level with another. */
struct regul_trial_summary regul_trial_summary_make(const struct regul_workload_class *workload);

/* Resets a class as if it had made those trials. It stays unfolded until regul_workload_decide. */
void regul_trial_summary_apply(const struct regul_trial_summary *summary,
                               struct regul_workload_class *workload, int64_t now_ns);
