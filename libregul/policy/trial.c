#include "libregul/policy/trial.h"

#include <math.h>

#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

int64_t regul_observation_ns(const struct regul_workload_class *workload, int level,
                             const struct regul_policy_inputs *inputs)
{
    if (inputs->contended && workload->candidates.cores[level] > inputs->free_cores)
        return 4 * regul_parameters.time_slice_ns;
    return regul_parameters.observation_ns / (level == workload->controller.level ? 1 : 2);
}

static bool is_beyond_limit(const struct regul_workload_class *workload, int level)
{
    return regul_exceeds_limit(&workload->terms, workload->candidates.cores[level]);
}

/* The time that a trial is expected to lose, with the two changes of the cores. */
static double cost_ns(const struct regul_workload_class *workload, int level, int min_calls,
                      const struct regul_policy_inputs *inputs)
{
    double call_ns = regul_workload_call_ns(workload, level);
    bool warms_up = MIN(call_ns, workload->typical_ns) < (double)regul_parameters.observation_ns;
    double calls = MAX((double)regul_observation_ns(workload, level, inputs) / call_ns, min_calls) + warms_up;
    if (is_beyond_limit(workload, level)) /* the threads may do nothing but wait, and hold others up too */
        return calls * call_ns;
    return calls * MAX(call_ns - workload->typical_ns, 0) + 2 * inputs->budget->change_ns;
}

/* The part of the region's time that is expected to be gained by deciding after one more trial, and not now.
 * The trial shifts the estimate by a random amount. A logistic distribution stands in for the Gaussian one,
 * since its heavier tails allow for what the curve does not. */
static double expected_gain(const struct regul_workload_class *workload, int level, double advantage)
{
    double variance = regul_curve_variance(workload->curve, level, workload->controller.level);
    double noise = workload->noise + regul_parameters.least_error;
    double scale = variance / __builtin_sqrt(variance + 2 * noise * noise) * sqrt(3) / M_PI;
    /* A level that looks better, but not surely enough for a move, is worth as much as a tie. */
    return scale > 0 ? scale * regul_log(1 + regul_exp(MIN(advantage, 0) / scale)) : 0;
}

/* Above 0 for a recheck that comes before the others. It may use that part of the credit for all trials. */
static double urgency(const struct regul_workload_class *workload, int level)
{
    const struct regul_curve *curve = workload->curve;
    int current = workload->controller.level;
    uint32_t between = (1U << MAX(level, current)) - (2U << MIN(level, current));
    if (is_beyond_limit(workload, level))
        return 0;
    /* The region may be slower than without regul, or a single stall may be hiding a better level. */
    if ((level == regul_top_level(&workload->candidates) && workload->top_is_stale) ||
        (!(curve->measured & between) && (curve->measured & ~curve->confirmed) >> level & 1))
        return 1;
    /* The curve is extended towards one core, which its speedups refer to. */
    return level < current && !(curve->measured & ((2U << level) - 1)) ? 0.25 : 0;
}

/* After the urgent levels, the one with the oldest trial is next, but slow folded levels less often. */
static double need_to_recheck(const struct regul_workload_class *workload, int level, double advantage,
                              double urgent, int64_t now_ns)
{
    if (urgent > 0)
        return urgent * (double)INT64_MAX;
    double weight = level == regul_top_level(&workload->candidates) ? 1 : regul_exp(MIN(advantage, 0));
    return (double)(now_ns - workload->tried_at_ns[level]) * weight;
}

/* A trial on more cores takes them from the job, which also loses time in being stopped and continued. */
static double job_loss_ns(const struct regul_workload_class *workload, int level,
                          const struct regul_policy_inputs *inputs)
{
    const short *cores = workload->candidates.cores;
    double taken = MAX((double)cores[level] / cores[workload->controller.level] - 1, 0);
    return inputs->job_waits * MIN(taken * inputs->min_gain, 1) *
           (regul_workload_call_ns(workload, level) + 2.0 * (double)regul_parameters.hold.first_ns);
}

/* How near a level is to changing a decision. Losses are counted against the top level, so under
 * --max-slowdown its speed matters even if it is not worth its price. */
static double relevance(const struct regul_workload_class *workload, int level,
                        const struct regul_policy_inputs *inputs)
{
    struct regul_choice choice = regul_workload_choice(workload);
    int current = workload->controller.level;
    double advantage = regul_advantage(&choice, level, current);
    if (level == regul_top_level(&workload->candidates) && workload->terms.shares &&
        inputs->max_slowdown >= 0)
        return MAX(advantage, regul_curve_slowdown(workload->curve, current, level));
    return advantage;
}

int regul_trial_choose(struct regul_workload_class *workload, int min_calls,
                       const struct regul_policy_inputs *inputs)
{
    struct regul_budget *budget = inputs->budget;
    if (inputs->estimator == REGUL_ESTIMATOR_MODEL || workload->observations < 2)
        return -1;
    double credit_ns = regul_budget_for_trials_ns(budget, workload->terms.shares ? inputs->max_slowdown : -1);
    double horizon_ns = (double)regul_parameters.horizon_ns + workload->history.busy_ns;
    double best_profit_ns = 0, most_need = 0, recheck_ns = 0;
    struct regul_choice choice = regul_workload_choice(workload);
    int best = -1, recheck = -1;
    for (int level = 0; level < workload->candidates.levels; level++) {
        bool other = level != workload->controller.level && regul_can_run(&choice, level);
        double cost = other ? cost_ns(workload, level, min_calls, inputs) : INFINITY;
        if (cost > credit_ns)
            continue;
        double advantage = relevance(workload, level, inputs);
        double profit_ns =
            (expected_gain(workload, level, advantage) - regul_parameters.least_gain) * horizon_ns - cost -
            job_loss_ns(workload, level, inputs);
        if (profit_ns > best_profit_ns && (advantage > 0 || !is_beyond_limit(workload, level))) {
            best_profit_ns = profit_ns;
            best = level;
        }
        double urgent = urgency(workload, level);
        double need = need_to_recheck(workload, level, advantage, urgent, inputs->now_ns);
        bool from_rechecks = cost <= budget->recheck_credit_ns / 2;
        if (need > most_need &&
            (from_rechecks || cost <= urgent * MIN(credit_ns, regul_budget_usual_ns(budget)))) {
            most_need = need;
            recheck = level;
            recheck_ns = from_rechecks ? cost : 0;
        }
    }
    if (best < 0 && recheck >= 0 && !regul_backoff_waits(&workload->recheck, inputs->now_ns)) {
        best = recheck;
        budget->recheck_credit_ns -= recheck_ns;
        regul_backoff_extend(&workload->recheck, regul_parameters.recheck, inputs->now_ns);
        regul_curve_age(workload->curve, &workload->candidates, regul_parameters.ageing);
    }
    if (best >= 0)
        workload->tried_at_ns[best] = inputs->now_ns;
    return best;
}
