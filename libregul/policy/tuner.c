#include "libregul/policy/tuner.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/policy/parameters.h"
#include "libregul/policy/trial.h"

static double ratio(double a, double b)
{
    return MAX(a / b, b / a);
}

static void begin_observation(struct regul_tuner *tuner, enum regul_tuner_step step, int level,
                              const struct regul_policy_inputs *inputs)
{
    const struct regul_parameters *parameters = &regul_parameters;
    const struct regul_workload_class *workload = tuner->current;
    double expected_ns = regul_workload_call_ns(workload, level), typical_ns = workload->typical_ns;
    int64_t enough_ns = regul_observation_ns(workload, level, inputs);
    bool changed = level != tuner->level;
    tuner->batch = (struct regul_batch){
        .enough_ns = enough_ns,
        .close_at_ns = inputs->now_ns + 10 * MAX(enough_ns, parameters->observation_ns), /* for rare calls */
        .min_calls = tuner->min_calls,
        /* This many calls mean that they have become much shorter, so the observation ends early. */
        .max_calls =
            (int)MIN(16 + parameters->class_ratio * (double)enough_ns / MAX(expected_ns, 1), INT_MAX),
        .changed = changed,
        .cold = changed && MIN(expected_ns, typical_ns) < (double)parameters->observation_ns &&
                step != REGUL_AFTER_OVERRUN,
    };
    tuner->step = step;
    tuner->predicted = false;
    tuner->candidates = workload->candidates;
    tuner->level = level;
    tuner->cores = tuner->candidates.cores[level];
    tuner->expected_ns = (int64_t)expected_ns;
    tuner->overrun_ns = parameters->overrun_ns + (int64_t)(2 * MAX(expected_ns / typical_ns, 1) *
                                                           MAX(workload->longest_ns, typical_ns));
}

static void return_to_current(struct regul_tuner *tuner, enum regul_tuner_step step,
                              const struct regul_policy_inputs *inputs)
{
    begin_observation(tuner, step, regul_tuner_current_level(tuner), inputs);
}

/* The first observation ends after eight calls at most, since its time on the clock has passed. */
static void begin_without_class(struct regul_tuner *tuner)
{
    tuner->level = regul_top_level(&tuner->candidates);
    tuner->cores = tuner->candidates.cores[tuner->level];
    tuner->batch = (struct regul_batch){
        .enough_ns = regul_parameters.observation_ns, .min_calls = 1, .max_calls = INT_MAX};
}

void regul_tuner_init(struct regul_tuner *tuner, int team, int cpus)
{
    *tuner = (struct regul_tuner){
        .comparison.level = -1, .min_calls = 1, .fitted = true, .since_overrun = INT_MAX / 2};
    regul_candidates_init(&tuner->candidates, team, cpus, 0);
    begin_without_class(tuner);
}

void regul_tuner_free(struct regul_tuner *tuner)
{
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++)
        free(tuner->workloads[i]);
    free(tuner->prediction);
}

void regul_tuner_predicted(struct regul_tuner *tuner, const float *speedups, double error)
{
    int levels = tuner->candidates.levels;
    if (!tuner->prediction && !(tuner->prediction = calloc(levels + 1, sizeof *tuner->prediction)))
        return;
    memcpy(tuner->prediction, speedups, levels * sizeof *speedups);
    tuner->prediction[levels] = (float)error;
    tuner->predicted = true;
}

bool regul_tuner_summarize(const struct regul_tuner *tuner, struct regul_trial_summary *summaries)
{
    memset(summaries, 0, REGUL_WORKLOAD_CLASSES * sizeof *summaries);
    if (!tuner->current)
        return false;
    summaries[0] = regul_trial_summary_make(tuner->current);
    for (int i = 0, count = 1; i < REGUL_WORKLOAD_CLASSES; i++)
        if (tuner->workloads[i] && tuner->workloads[i] != tuner->current)
            summaries[count++] = regul_trial_summary_make(tuner->workloads[i]);
    return summaries[0].unfolded_ns > 0;
}

void regul_tuner_restore(struct regul_tuner *tuner, const struct regul_trial_summary *summaries,
                         const struct regul_policy_inputs *inputs)
{
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        if (summaries[i].unfolded_ns <= 0 ||
            !(tuner->workloads[i] = regul_workload_allocate(&tuner->candidates)))
            continue;
        regul_trial_summary_apply(&summaries[i], tuner->workloads[i], inputs->now_ns);
        regul_workload_decide(tuner->workloads[i], inputs);
        if (!tuner->current)
            tuner->current = tuner->workloads[i];
    }
    if (tuner->current)
        return_to_current(tuner, REGUL_AT_CURRENT_LEVEL, inputs);
}

/* A curve holds for the neighbours' cores and the fork with which it was measured. */
void regul_tuner_follow_phase(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *workload = tuner->current;
    regul_workload_distrust_trials(workload, inputs->now_ns);
    workload->decided_at_ns = 0;
    if (inputs->may_try)
        regul_workload_decide(workload, inputs);
    tuner->comparison.level = -1;
    return_to_current(tuner, REGUL_AT_CURRENT_LEVEL, inputs);
}

/* If the class changes after every call or two, the last call does not predict the next. Observations are
 * then made longer, so that they average over the pattern. */
static void note_switch(struct regul_tuner *tuner)
{
    tuner->switch_score =
        tuner->observations_in_class < 2 ? tuner->switch_score + 1 : MAX(tuner->switch_score - 1, 0);
    tuner->observations_in_class = 0;
    if (tuner->switch_score >= 3) {
        tuner->min_calls = MIN(4 * tuner->min_calls, regul_parameters.most_calls);
        tuner->switch_score = 0;
    }
}

static struct regul_workload_class *nearest_workload(const struct regul_tuner *tuner, double call_ns)
{
    struct regul_workload_class *nearest = NULL;
    double least = regul_parameters.class_ratio;
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        struct regul_workload_class *workload = tuner->workloads[i];
        double distance = workload ? ratio(call_ns, regul_workload_call_ns(workload, tuner->level)) : least;
        if (distance < least) {
            least = distance;
            nearest = workload;
        }
    }
    return nearest;
}

/* It replaces the least recently used class, other than the current one. Returns NULL without memory. */
static struct regul_workload_class *new_workload(struct regul_tuner *tuner, double call_ns,
                                                 const struct regul_policy_inputs *inputs)
{
    const struct regul_workload_class *before = tuner->current;
    struct regul_workload_class **spare = NULL;
    for (struct regul_workload_class **at = tuner->workloads; at < tuner->workloads + REGUL_WORKLOAD_CLASSES;
         at++)
        if (!(before && *at == before) &&
            (!spare || (*spare && (!*at || (*at)->used_at_ns < (*spare)->used_at_ns))))
            spare = at;
    if (!spare || (!*spare && !(*spare = regul_workload_allocate(&tuner->candidates))))
        return NULL;
    regul_workload_reset(*spare, tuner->level, call_ns, inputs->now_ns);
    /* With more threads than cores, all regions start carried. One that was tried alone would pay for waking
     * the workers after each call, and show no gain. */
    const struct regul_candidates *candidates = &tuner->candidates;
    if (inputs->carries && candidates->team > candidates->cores[regul_top_level(candidates)] &&
        call_ns < (double)(candidates->team * regul_parameters.switch_ns))
        regul_workload_doubt_top(*spare);
    if (before && call_ns < before->typical_ns) /* shorter calls scale no better than longer ones */
        regul_curve_inherit(&(*spare)->alone, &before->alone);
    return *spare;
}

static void select_workload(struct regul_tuner *tuner, double call_ns,
                            const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *workload = nearest_workload(tuner, call_ns);
    /* The class was chosen by its curve, from calls on another level, and has never fitted on its own. */
    if (tuner->current && workload != tuner->current && !tuner->fitted) {
        regul_workload_reset(tuner->current, tuner->level, call_ns, inputs->now_ns);
        note_switch(tuner);
        tuner->fitted = true;
        return;
    }
    if (!workload)
        workload = new_workload(tuner, call_ns, inputs);
    if (!workload || workload == tuner->current)
        return;
    note_switch(tuner);
    workload->last_ns = 0;
    workload->observations = 0;
    workload->used_at_ns = inputs->now_ns;
    tuner->current = workload;
    tuner->fitted = workload->controller.level == tuner->level;
}

/* The time that the observation has lost against the current level. Noise can make it negative. */
static double lost_ns(const struct regul_tuner *tuner, double call_ns)
{
    const struct regul_batch *batch = &tuner->batch;
    int trial_calls = tuner->step == REGUL_ON_TRIAL ? batch->calls + (batch->warm_up_ns > 0) : 0;
    return regul_batch_change_ns(batch, call_ns) + (call_ns - tuner->comparison.before_ns) * trial_calls;
}

static void update_budget(const struct regul_tuner *tuner, double call_ns,
                          const struct regul_policy_inputs *inputs)
{
    const struct regul_batch *batch = &tuner->batch;
    const struct regul_workload_class *workload = tuner->current;
    struct regul_budget *budget = inputs->budget;
    int level = workload->controller.level, top = regul_top_level(&workload->candidates);
    double busy_ns = (double)batch->busy_ns, lost = lost_ns(tuner, call_ns);
    if (batch->changed)
        regul_budget_add_change(budget, regul_batch_change_ns(batch, call_ns));
    if (tuner->step == REGUL_ON_TRIAL || tuner->step == REGUL_AFTER_TRIAL)
        budget->credit_ns -= MIN(MAX(lost, 0), 2.0 * (double)tuner->overrun_ns * tuner->min_calls +
                                                   (double)batch->change_ns); /* the rest was a stall */
    if (level < top && regul_curve_is_measured(workload->curve, top)) {
        double saved = regul_workload_call_ns(workload, top) / workload->typical_ns - 1;
        budget->credit_ns += regul_parameters.savings_rate * MAX(MIN(saved, 1), 0) * busy_ns;
    }
    if (!workload->terms.shares)
        return;
    struct regul_choice choice = regul_workload_choice(workload);
    double loss = regul_loss(&choice, level);
    budget->given_ns += lost + loss * (busy_ns - lost);
    if (inputs->job_waits && loss > regul_parameters.tie + regul_parameters.loss_margin)
        regul_budget_add_loan(budget, batch->busy_ns, inputs->lends);
}

static void conclude_trial(struct regul_tuner *tuner, double call_ns,
                           const struct regul_policy_inputs *inputs)
{
    const struct regul_batch *batch = &tuner->batch;
    double others_ns = batch->calls > 1 ? (double)(batch->busy_ns - batch->longest_ns) / (batch->calls - 1)
                                        : (double)batch->warm_up_ns;
    tuner->comparison.trial_ns = call_ns;
    tuner->comparison.without_longest_ns = others_ns > 0 ? MIN(others_ns, call_ns) : call_ns;
    tuner->current->last_ns = 0;
    tuner->current->observations = 0;
    return_to_current(tuner, REGUL_AFTER_TRIAL, inputs);
}

static void begin_after_overrun(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs)
{
    tuner->spun_ns = inputs->by_turns && inputs->contended ? tuner->overrun_ns : 0;
    begin_observation(tuner, REGUL_AFTER_OVERRUN, regul_top_level(&tuner->candidates), inputs);
}

/* If the unfolded calls after an overrun are as short as ever, folding caused it, and not larger input. */
static void conclude_after_overrun(struct regul_tuner *tuner, double call_ns,
                                   const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *before = tuner->current;
    tuner->comparison.level = -1;
    select_workload(tuner, call_ns, inputs);
    /* After so long an overrun, folding is suspended without waiting for a second one to confirm it. */
    if (tuner->spun_ns > regul_parameters.failure.first_ns / 2) {
        regul_workload_suspend_folding(before, regul_parameters.penalty * tuner->spun_ns, inputs->now_ns);
        if (tuner->current != before)
            regul_workload_suspend_folding(tuner->current, regul_parameters.penalty * tuner->spun_ns,
                                           inputs->now_ns);
    } else if (tuner->current == before ||
               call_ns * regul_parameters.class_ratio < (double)regul_parameters.overrun_ns) {
        if (tuner->since_overrun < 8)
            regul_workload_suspend_folding(before, 0, inputs->now_ns);
        tuner->since_overrun = 0;
    }
    return_to_current(tuner, REGUL_AT_CURRENT_LEVEL, inputs);
}

/* Changes the class if need be. Returns whether the observation was made on that class's current level. */
static bool classify(struct regul_tuner *tuner, double call_ns, const struct regul_policy_inputs *inputs)
{
    const struct regul_workload_class *workload = tuner->current;
    bool misfit = !workload || ratio(call_ns, workload->typical_ns) >= regul_parameters.class_ratio;
    tuner->suspect_stall = misfit && workload && call_ns > workload->typical_ns && !tuner->suspect_stall;
    if (misfit && !tuner->suspect_stall)
        select_workload(tuner, call_ns, inputs);
    return tuner->current && !tuner->suspect_stall && tuner->level == regul_tuner_current_level(tuner);
}

/* Returns the level to try next, or -1. */
static int learn(struct regul_tuner *tuner, double call_ns, const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *workload = tuner->current;
    tuner->fitted = true;
    workload->longest_ns =
        MAX((float)tuner->batch.longest_ns, workload->longest_ns * (float)(1 - regul_parameters.smoothing));
    workload->history.busy_ns += (double)tuner->batch.busy_ns;
    regul_workload_observe(workload, call_ns, inputs->now_ns);
    if (tuner->predicted)
        regul_curve_add_prediction(workload->curve, tuner->prediction,
                                   tuner->prediction[tuner->candidates.levels]);
    if (!inputs->may_try || !regul_workload_decide(workload, inputs))
        return -1;
    /* Delay one trial in four, so that trials do not fall in step with a pattern in the program. */
    bool delayed = workload->observations <= 2 && (inputs->now_ns >> 10) % 4 == 0;
    return delayed ? -1 : regul_trial_choose(workload, tuner->min_calls, inputs);
}

/* A move compares two levels as a trial does, though with nothing to cancel drift. Contention may have begun
 * in the middle of the observation before it. */
static void compare_levels(const struct regul_tuner *tuner, double call_ns,
                           const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *workload = tuner->current;
    struct regul_comparison comparison = tuner->comparison;
    if (!workload || comparison.level < 0 ||
        ratio(call_ns, workload->typical_ns) >= regul_parameters.class_ratio)
        return;
    if (tuner->step == REGUL_AT_CURRENT_LEVEL) {
        if (!workload->curve->measured || inputs->contended)
            return;
        comparison.trial_ns = comparison.without_longest_ns = comparison.before_ns;
        comparison.before_ns = call_ns;
    }
    comparison.after_ns = call_ns;
    regul_workload_add_trial(workload, &comparison, inputs->now_ns);
}

static void conclude_at_current(struct regul_tuner *tuner, double call_ns,
                                const struct regul_policy_inputs *inputs)
{
    compare_levels(tuner, call_ns, inputs);
    bool fits = classify(tuner, call_ns, inputs);
    int trial = fits ? learn(tuner, call_ns, inputs) : -1;
    tuner->comparison.level = trial >= 0                                                 ? trial
                              : fits && regul_tuner_current_level(tuner) != tuner->level ? tuner->level
                                                                                         : -1;
    if (++tuner->observations_in_class % regul_parameters.most_calls == 0)
        tuner->min_calls = MAX(tuner->min_calls / 2, 1);
    tuner->since_overrun = MIN(tuner->since_overrun + 1, INT_MAX / 2);
    tuner->comparison.before_ns = call_ns;
    if (!tuner->current)
        begin_without_class(tuner);
    else if (trial >= 0)
        begin_observation(tuner, REGUL_ON_TRIAL, trial, inputs);
    else
        return_to_current(tuner, REGUL_AT_CURRENT_LEVEL, inputs);
}

void regul_tuner_conclude(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs, bool overran)
{
    struct regul_batch *batch = &tuner->batch;
    if (batch->calls == 0) { /* the warm-up call overran */
        batch->busy_ns = batch->warm_up_ns;
        batch->warm_up_ns = 0;
        batch->calls = 1;
    }
    double call_ns = MAX((double)batch->busy_ns / batch->calls, 1);
    if (!tuner->current) {
        conclude_at_current(tuner, call_ns, inputs);
        return;
    }
    update_budget(tuner, call_ns, inputs);
    if (tuner->step == REGUL_ON_TRIAL)
        conclude_trial(tuner, call_ns, inputs);
    else if (overran && (inputs->by_turns || !tuner->current->keeps_to_free_cores))
        begin_after_overrun(tuner, inputs);
    else if (tuner->step == REGUL_AFTER_OVERRUN)
        conclude_after_overrun(tuner, call_ns, inputs);
    else
        conclude_at_current(tuner, call_ns, inputs);
}
