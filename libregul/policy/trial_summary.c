#include "libregul/policy/trial_summary.h"

#include <stdlib.h>

#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

/* The measured folded level that is nearest to a level and not yet taken, or -1. */
static int nearest_measured(uint32_t left, int level)
{
    int nearest = -1;
    for (int each = 0; each < REGUL_MAX_LEVELS; each++)
        if (left >> each & 1 && (nearest < 0 || abs(each - level) < abs(nearest - level)))
            nearest = each;
    return nearest;
}

struct regul_trial_summary regul_trial_summary_make(const struct regul_workload_class *workload)
{
    const struct regul_curve *curve = workload->curve;
    int top = regul_top_level(&workload->candidates), fastest = top;
    if (curve != &workload->alone || !regul_curve_is_measured(curve, top))
        return (struct regul_trial_summary){0};
    for (int level = 0; level < top; level++)
        if (regul_curve_is_measured(curve, level) &&
            regul_curve_slowdown(curve, level, fastest) <
                (level < fastest ? regul_parameters.tie : -regul_parameters.tie))
            fastest = level;
    struct regul_trial_summary summary = {.unfolded_ns = (float)regul_workload_call_ns(workload, top),
                                          .noise = workload->noise};
    uint32_t left = curve->measured & ~(1U << top);
    for (int i = 0; i < REGUL_SUMMARY_POINTS && left; i++) {
        int level = nearest_measured(left, i == 0 ? 0 : fastest);
        left &= ~(1U << level);
        summary.points[i] = (struct regul_summary_point){workload->candidates.cores[level],
                                                         (float)regul_curve_slowdown(curve, level, top)};
        if (i == 0 || level == fastest)
            summary.error = (float)__builtin_sqrt(regul_curve_variance(curve, level, top));
    }
    return summary;
}

void regul_trial_summary_apply(const struct regul_trial_summary *summary,
                               struct regul_workload_class *workload, int64_t now_ns)
{
    struct regul_curve *curve = &workload->alone;
    int top = regul_top_level(&workload->candidates);
    double error = MAX(summary->error, regul_parameters.least_error);
    regul_workload_reset(workload, top, summary->unfolded_ns, now_ns);
    workload->top_is_stale = true;
    workload->noise = summary->noise;
    workload->noise_samples = REGUL_SUMMARY_POINTS;
    for (const struct regul_summary_point *point = summary->points;
         point < summary->points + REGUL_SUMMARY_POINTS; point++) {
        /* A count that is no candidate takes as many rounds as the next lower one, or nearly. */
        int level = MIN(regul_candidates_find(&workload->candidates, point->cores), top - 1);
        if (level >= 0 && point->cores > 0 && !regul_curve_is_measured(curve, level))
            regul_curve_add_trial(curve, &workload->candidates,
                                  (struct regul_trial){level, top, point->slowdown, error * error});
    }
    if (summary->points[0].cores == 1)
        regul_history_add(&workload->history, regul_exp(summary->points[0].slowdown));
}
