#include "libregul/policy/workload_class.h"

#include <math.h>
#include <stdlib.h>

#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

#define NOISE_SAMPLES 16

struct regul_workload_class *regul_workload_allocate(const struct regul_candidates *candidates)
{
    struct regul_workload_class *workload =
        malloc(sizeof *workload + 2 * regul_curve_floats(candidates->levels) * sizeof *workload->storage);
    if (workload)
        workload->candidates = *candidates;
    return workload;
}

void regul_workload_reset(struct regul_workload_class *workload, int level, double call_ns, int64_t now_ns)
{
    *workload = (struct regul_workload_class){.candidates = workload->candidates,
                                              .controller = {.level = (short)level},
                                              .preferred = (short)level,
                                              .curve = &workload->alone,
                                              .typical_ns = (float)call_ns,
                                              .baseline_ns = (float)call_ns,
                                              .noise = (float)regul_parameters.first_noise};
    regul_curve_init(&workload->alone, &workload->candidates, workload->storage);
    for (int each = 0; each < workload->candidates.levels; each++)
        workload->tried_at_ns[each] = now_ns;
    regul_backoff_restart(&workload->recheck, regul_parameters.recheck, now_ns);
}

void regul_workload_doubt_top(struct regul_workload_class *workload)
{
    workload->alone.log_time[regul_top_level(&workload->candidates)] += (float)regul_parameters.end_deviation;
    regul_curve_detach_top(&workload->alone);
    workload->top_is_stale = true;
}

double regul_workload_call_ns(const struct regul_workload_class *workload, int level)
{
    return workload->typical_ns *
           regul_exp(regul_curve_slowdown(workload->curve, level, workload->controller.level));
}

/* The next move does not count as a reversal. */
static void begin_phase(struct regul_workload_class *workload, int64_t now_ns)
{
    workload->baseline_ns = workload->typical_ns;
    workload->controller.reversals = workload->controller.direction = 0;
    workload->top_is_stale = true;
    regul_backoff_restart(&workload->recheck, regul_parameters.recheck, now_ns);
}

void regul_workload_distrust_trials(struct regul_workload_class *workload, int64_t now_ns)
{
    if (workload->curve->measured)
        regul_curve_age(workload->curve, &workload->candidates, 1);
    begin_phase(workload, now_ns);
}

void regul_workload_observe(struct regul_workload_class *workload, double call_ns, int64_t now_ns)
{
    if (workload->last_ns > 0) {
        /* With Gaussian noise, successive values differ by 2 / sqrt(pi) standard deviations on average. */
        double step = fabs(regul_log(call_ns / workload->last_ns)) / M_2_SQRTPI;
        workload->noise_samples = MIN(workload->noise_samples + 1, NOISE_SAMPLES);
        workload->noise += (float)(step - workload->noise) / (float)(workload->noise_samples + 1);
    }
    workload->last_ns = (float)call_ns;
    workload->typical_ns += (float)(regul_parameters.smoothing * (call_ns - workload->typical_ns));
    workload->observations++;
    workload->used_at_ns = now_ns;
    if (fabs(regul_log(workload->typical_ns / workload->baseline_ns)) >
        regul_parameters.drift + 2 * workload->noise)
        regul_workload_distrust_trials(workload, now_ns);
}

/* The history takes the trial as it was measured, since a median needs no smoothing. A trial under contention
 * shows what the other programs left, and not how the region scales. */
static void add_to_history(struct regul_workload_class *workload, struct regul_trial trial)
{
    const struct regul_curve *curve = workload->curve;
    int top = regul_top_level(&workload->candidates);
    if (curve != &workload->alone || !regul_curve_is_measured(curve, 0) ||
        !regul_curve_is_measured(curve, top))
        return;
    double deviation = trial.slowdown - regul_curve_slowdown(curve, trial.level, trial.base);
    double sign = trial.level == 0 ? 1 : trial.level == top ? -1 : 0;
    regul_history_add(&workload->history, regul_exp(regul_curve_slowdown(curve, 0, top) + sign * deviation));
}

/* The trial has the noise of one observation, and the mean of the two around it half as much. If those two
 * differ from each other or from the usual time, the calls were changing or stalling. */
static double trial_variance(const struct regul_workload_class *workload,
                             const struct regul_comparison *times)
{
    double longest_ns = MAX(MAX(times->before_ns, times->after_ns), workload->typical_ns);
    double shortest_ns = MIN(MIN(times->before_ns, times->after_ns), workload->typical_ns);
    double gap = regul_log(longest_ns / shortest_ns), noise = workload->noise,
           least = regul_parameters.least_error;
    double stall = regul_log(times->trial_ns / times->without_longest_ns);
    return 1.5 * noise * noise + gap * gap / 2 + stall * stall + least * least;
}

void regul_workload_add_trial(struct regul_workload_class *workload, const struct regul_comparison *times,
                              int64_t now_ns)
{
    int top = regul_top_level(&workload->candidates);
    struct regul_trial trial = {times->level, workload->controller.level,
                                regul_log(2 * times->trial_ns / (times->before_ns + times->after_ns)),
                                trial_variance(workload, times)};
    workload->top_is_stale &= trial.level != top && trial.base != top;
    if (!regul_curve_add_trial(workload->curve, &workload->candidates, trial))
        begin_phase(workload, now_ns);
    add_to_history(workload, trial);
}

/* Under contention a team keeps to the free cores in two cases. Threads that synchronize more often than once
 * a time slice gain nothing from a shared core. Bound threads cannot be moved by the kernel to an idle one.
 */
static bool should_keep_to_free_cores(const struct regul_workload_class *workload,
                                      const struct regul_policy_inputs *inputs)
{
    if (!inputs->contended)
        return false;
    double between_barriers_ns = workload->typical_ns / (inputs->barriers + 1.0) *
                                 workload->candidates.cores[workload->controller.level] / inputs->free_cores;
    return inputs->bound || between_barriers_ns <= (workload->keeps_to_free_cores ? 2 : 1) *
                                                       (double)regul_parameters.time_slice_ns;
}

/* It is steep, because the gains of a region's cores can differ by orders of magnitude. */
static double willingness(double reserve)
{
    double part = MAX(MIN(reserve, 1), 0);
    return part * part * part * part;
}

/* As the program nears --max-slowdown, both thresholds fall, so the cores that gain least are lent longest.
 */
static void hold_back(struct regul_terms *terms, double reserve)
{
    terms->give_below *= willingness(reserve - 0.5);
    terms->take_above *= willingness(reserve);
    terms->held_back = willingness(reserve - 0.5) < 1;
    terms->overspent = reserve < 0;
}

static struct regul_terms terms_for(const struct regul_workload_class *workload,
                                    const struct regul_policy_inputs *inputs)
{
    bool job_waits = inputs->job_waits && !regul_backoff_waits(&inputs->budget->futile, inputs->now_ns);
    struct regul_terms terms = {.limit = inputs->limit,
                                .one_core_only = inputs->one_core_only,
                                .shares = job_waits || inputs->contended};
    if (workload->keeps_to_free_cores)
        terms.limit = terms.limit > 0 ? MIN(terms.limit, inputs->free_cores) : inputs->free_cores;
    if (!terms.shares)
        return terms;
    terms.unpriced = job_waits ? 0 : inputs->free_cores;
    terms.give_below = inputs->min_gain * (job_waits ? 1 : regul_parameters.shared_core);
    /* The gap shrinks as the threshold nears 1, which is the most that a core can add. */
    terms.take_above = terms.give_below + MIN(regul_parameters.gain_gap, (1 - terms.give_below) / 4);
    if (inputs->max_slowdown >= 0)
        hold_back(&terms, regul_budget_reserve(inputs->budget, inputs->max_slowdown, workload->typical_ns));
    return terms;
}

/* Contention changes the curve, so it gets one of its own. What was learnt alone is kept for afterwards. */
static void choose_curve(struct regul_workload_class *workload, const struct regul_policy_inputs *inputs)
{
    if (inputs->contended == (workload->curve == &workload->shared))
        return;
    if (inputs->contended) {
        regul_curve_init(&workload->shared, &workload->candidates,
                         workload->storage + regul_curve_floats(workload->candidates.levels));
        regul_curve_inherit(&workload->shared, &workload->alone);
        regul_curve_detach_top(&workload->shared);
    }
    workload->curve = inputs->contended ? &workload->shared : &workload->alone;
    begin_phase(workload, inputs->now_ns);
}

static void fit_candidates(struct regul_workload_class *workload, int limit)
{
    struct regul_candidates before = workload->candidates;
    regul_candidates_init(&workload->candidates, before.team, before.cores[regul_top_level(&before)], limit);
    regul_curve_change_cores(&workload->alone, &before, &workload->candidates);
    if (workload->curve == &workload->shared)
        regul_curve_change_cores(&workload->shared, &before, &workload->candidates);
}

/* Returns whether they have changed. */
static bool take_inputs(struct regul_workload_class *workload, const struct regul_policy_inputs *inputs)
{
    struct regul_terms before = workload->terms, *terms = &workload->terms;
    workload->keeps_to_free_cores = should_keep_to_free_cores(workload, inputs);
    *terms = terms_for(workload, inputs);
    if (terms->shares == before.shares && !terms->held_back && terms->limit == before.limit &&
        terms->unpriced == before.unpriced && inputs->contended == (workload->curve == &workload->shared))
        return false;
    workload->controller.reversals = workload->controller.direction = 0;
    if (terms->limit != before.limit || terms->unpriced != before.unpriced)
        fit_candidates(workload, terms->limit > 0 ? (int)terms->limit : terms->unpriced);
    choose_curve(workload, inputs);
    return true;
}

/* The averages of the calls' time were for another level. */
static void follow_move(struct regul_workload_class *workload, int from)
{
    float slowdown =
        (float)regul_exp(regul_curve_slowdown(workload->curve, workload->controller.level, from));
    workload->baseline_ns = workload->typical_ns *= slowdown;
    workload->longest_ns *= MAX(slowdown, 1);
    workload->last_ns = 0;
    workload->observations = 0;
}

bool regul_workload_decide(struct regul_workload_class *workload, const struct regul_policy_inputs *inputs)
{
    int from = workload->controller.level;
    bool changed = take_inputs(workload, inputs);
    int64_t pause_ns = workload->observations > 3 ? workload->recheck.length_ns / 8 : 0;
    if (regul_backoff_waits(&workload->no_folding, inputs->now_ns) ||
        (!changed &&
         inputs->now_ns - workload->decided_at_ns < MIN(pause_ns, regul_parameters.recheck.first_ns)))
        return false;
    workload->decided_at_ns = inputs->now_ns;
    struct regul_choice choice = regul_workload_choice(workload);
    struct regul_controller controller = workload->controller;
    regul_decide(&controller, &choice);
    workload->preferred = controller.level;
    if (inputs->phase_cores)
        workload->controller.level = (short)regul_candidates_find_for_phase(
            &workload->candidates, inputs->phase_cores, inputs->own_fork);
    else
        workload->controller = controller;
    if (workload->controller.level == from)
        return true;
    follow_move(workload, from);
    regul_backoff_restart(&workload->recheck, regul_parameters.recheck,
                          inputs->now_ns); /* it may be a mistake */
    return true;
}

void regul_workload_suspend_folding(struct regul_workload_class *workload, int64_t least_ns, int64_t now_ns)
{
    struct regul_backoff *backoff = &workload->no_folding;
    int from = workload->controller.level, top = regul_top_level(&workload->candidates);
    int at_limit =
        workload->terms.limit > 0 ? regul_candidates_find(&workload->candidates, workload->terms.limit) : top;
    workload->preferred = workload->controller.level = (short)(from < at_limit ? at_limit : top);
    follow_move(workload, from);
    regul_workload_distrust_trials(workload, now_ns);
    regul_backoff_extend_if_recent(backoff, regul_parameters.failure,
                                   regul_parameters.horizon_ns + backoff->length_ns, now_ns);
    backoff->until_ns = MAX(backoff->until_ns, now_ns + least_ns);
}
