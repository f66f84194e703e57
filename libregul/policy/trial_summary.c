#include "libregul/policy/trial_summary.h"

#include "libregul/base/util.h"

struct regul_trial_summary regul_trial_summary_make(const struct regul_workload_class *workload)
{
    int top = workload->candidates.levels - 1, best = 0;
    if (top == 0 || workload->contended || !regul_workload_is_measured(workload, 0) ||
        !regul_workload_is_measured(workload, top))
        return (struct regul_trial_summary){0};
    for (int level = 1; level < top; level++)
        if (regul_workload_is_measured(workload, level) &&
            regul_workload_speed(workload, level, NULL) > regul_workload_speed(workload, best, NULL))
            best = level;
    double unfolded = regul_workload_speed(workload, top, NULL);
    return (struct regul_trial_summary){
        .unfolded_ns = (float)(workload->typical_ns / unfolded),
        .noise = workload->noise,
        .speeds = {(float)(regul_workload_speed(workload, 0, NULL) / unfolded),
                   (float)(regul_workload_speed(workload, best, NULL) / unfolded)},
        .best_level = best,
        .trials = MAX(workload->windows[0].count, workload->windows[top].count),
    };
}

bool regul_trial_summary_is_valid(const struct regul_trial_summary *summary,
                                  const struct regul_candidates *candidates)
{
    return regul_within(summary->unfolded_ns, 1, 1e15F) && regul_within(summary->noise, 0, 2) &&
           regul_within(summary->speeds[0], 1e-6F, 1e6F) && regul_within(summary->speeds[1], 1e-6F, 1e6F) &&
           summary->best_level >= 0 && summary->best_level < candidates->levels - 1 && summary->trials > 0 &&
           summary->trials <= REGUL_WINDOW;
}

void regul_trial_summary_apply(const struct regul_trial_summary *summary,
                               struct regul_workload_class *workload,
                               const struct regul_policy_inputs *inputs)
{
    regul_workload_reset(workload, workload->candidates.levels - 1, summary->unfolded_ns, inputs);
    workload->noise = summary->noise;
    workload->noise_samples = REGUL_WINDOW;
    for (int trial = 0; trial < summary->trials; trial++)
        regul_history_add(&workload->history, 1 / summary->speeds[0]);
    const int levels[] = {0, summary->best_level};
    for (int i = 0; i < 2; i++)
        while (workload->windows[levels[i]].count < summary->trials)
            regul_probe_record(&workload->windows[levels[i]], summary->unfolded_ns,
                               summary->unfolded_ns / summary->speeds[i], inputs->now_ns);
}
