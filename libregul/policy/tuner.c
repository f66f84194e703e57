#include "libregul/policy/tuner.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"

#define OBSERVATION_NS REGUL_MS
#define TRIAL_NS (REGUL_MS / 2)
#define SPARSE_OBSERVATION_NS (10 * REGUL_MS) /* of wall-clock time, for short calls that are rare */
#define CLASS_RATIO 4 /* calls this many times longer or shorter belong to another class */
#define MIN_OVERRUN_NS (1500 * REGUL_US)
#define MIN_CALLS_LIMIT 256
#define STABLE_OBSERVATIONS 256 /* after so many in one class, min_calls is halved */

static int top_level(const struct regul_tuner *tuner)
{
    return tuner->candidates.levels - 1;
}

int regul_tuner_current_level(const struct regul_tuner *tuner)
{
    return tuner->current ? tuner->current->controller.level : top_level(tuner);
}

double regul_tuner_speedup(const struct regul_tuner *tuner, int level, enum regul_estimator *source)
{
    double serial = tuner->current ? regul_workload_speed(tuner->current, 0, source) : 0;
    return serial > 0 ? regul_workload_speed(tuner->current, level, source) / serial : 0;
}

static const struct regul_workload_class *main_workload(const struct regul_tuner *tuner)
{
    const struct regul_workload_class *longest = NULL;
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        const struct regul_workload_class *workload = tuner->workloads[i];
        if (workload && workload->history.trials > 0 &&
            (!longest || workload->history.busy_ns > longest->history.busy_ns))
            longest = workload;
    }
    return longest;
}

const struct regul_speedup_history *regul_tuner_main_history(const struct regul_tuner *tuner)
{
    const struct regul_workload_class *longest = main_workload(tuner);
    return longest ? &longest->history : NULL;
}

bool regul_tuner_is_mixed(const struct regul_tuner *tuner)
{
    if (!tuner->current)
        return false;
    double all_ns = 0, elsewhere_ns = 0;
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        const struct regul_workload_class *workload = tuner->workloads[i];
        all_ns += workload ? workload->history.busy_ns : 0;
        if (workload && workload->controller.level != tuner->current->controller.level)
            elsewhere_ns += workload->history.busy_ns;
    }
    const struct regul_workload_class *longest = main_workload(tuner);
    return elsewhere_ns > all_ns / 10 ||
           (elsewhere_ns > 0 && longest && longest->controller.level != tuner->current->controller.level);
}

double regul_tuner_usual_speedup(const struct regul_tuner *tuner, int level, enum regul_estimator *source)
{
    const struct regul_workload_class *longest = main_workload(tuner);
    *source = REGUL_ESTIMATOR_PROBE;
    double latest = regul_tuner_speedup(tuner, level, source);
    if (!longest || *source != REGUL_ESTIMATOR_PROBE)
        return latest;
    if (level == top_level(tuner))
        return longest->history.median;
    double serial = regul_workload_speed(longest, 0, NULL);
    return serial > 0 ? regul_workload_speed(longest, level, NULL) / serial : latest;
}

/* A call's time on a level over its time on the current one. If unknown, linear scaling is assumed. */
static double slowdown_on(const struct regul_tuner *tuner, const struct regul_workload_class *workload,
                          int level)
{
    double speed = regul_workload_speed(workload, level, NULL);
    return speed > 0
               ? 1 / speed
               : (double)tuner->candidates.cores[workload->controller.level] / tuner->candidates.cores[level];
}

static void begin_observation(struct regul_tuner *tuner, enum regul_tuner_step step, int level,
                              int64_t now_ns)
{
    const struct regul_workload_class *workload = tuner->current;
    double slowdown = workload ? slowdown_on(tuner, workload, level) : 0;
    double expected_ns = workload ? workload->typical_ns * slowdown : 0;

    bool short_calls = workload && MIN(expected_ns, workload->typical_ns) < OBSERVATION_NS;
    tuner->batch = (struct regul_batch){
        .enough_ns = step == REGUL_ON_TRIAL ? TRIAL_NS : OBSERVATION_NS,
        .close_at_ns = now_ns + SPARSE_OBSERVATION_NS,
        .min_calls = tuner->min_calls,
        /* This many calls mean that they have become much shorter, so the observation ends early. */
        .max_calls = (int)MIN(16 + CLASS_RATIO / MAX(expected_ns, 1) * OBSERVATION_NS, INT_MAX),
        .cold = short_calls && level != tuner->level && step != REGUL_AFTER_OVERRUN,
    };
    tuner->step = step;
    tuner->predicted = false;
    tuner->level = level;
    tuner->expected_ns = (int64_t)expected_ns;
    tuner->overrun_ns = workload ? MIN_OVERRUN_NS + (int64_t)(2 * MAX(slowdown, 1) *
                                                              MAX(workload->longest_ns, workload->typical_ns))
                                 : 0;
}

void regul_tuner_init(struct regul_tuner *tuner, int team, int cpus)
{
    *tuner = (struct regul_tuner){.min_calls = 1, .since_overrun = INT_MAX / 2};
    regul_candidates_init(&tuner->candidates, team, cpus);
    begin_observation(tuner, REGUL_AT_CURRENT_LEVEL, top_level(tuner), 0);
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

static struct regul_workload_class *allocate_workload(const struct regul_candidates *candidates)
{
    int levels = candidates->levels;
    struct regul_workload_class *workload =
        calloc(1, sizeof *workload + levels * (sizeof *workload->windows + sizeof *workload->predicted));
    if (workload) {
        workload->candidates = *candidates;
        workload->windows = (struct regul_window *)(workload + 1);
        workload->predicted = (void *)(workload->windows + levels);
    }
    return workload;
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
        if (!regul_trial_summary_is_valid(&summaries[i], &tuner->candidates) ||
            !(tuner->workloads[i] = allocate_workload(&tuner->candidates)))
            continue;
        regul_trial_summary_apply(&summaries[i], tuner->workloads[i], inputs);
        regul_workload_decide(tuner->workloads[i], inputs);
        if (!tuner->current)
            tuner->current = tuner->workloads[i];
    }
    begin_observation(tuner, REGUL_AT_CURRENT_LEVEL, regul_tuner_current_level(tuner), inputs->now_ns);
}

static double ratio(double a, double b)
{
    return MAX(a / b, b / a);
}

static double distance(const struct regul_tuner *tuner, const struct regul_workload_class *workload,
                       double call_ns)
{
    return ratio(call_ns, workload->typical_ns * slowdown_on(tuner, workload, tuner->level));
}

/* If the class changes after every call or two, the last call does not predict the next. Observations are
 * then made longer, so that they average over the pattern. */
static void note_switch(struct regul_tuner *tuner)
{
    tuner->switch_score =
        tuner->observations_in_class < 2 ? tuner->switch_score + 2 : MAX(tuner->switch_score - 2, 0);
    tuner->observations_in_class = 0;
    if (tuner->switch_score >= 6) {
        tuner->min_calls = MIN(4 * tuner->min_calls, MIN_CALLS_LIMIT);
        tuner->switch_score = 0;
    }
}

/* Switches to the class nearest to call_ns. If none is near, a new one replaces the least recently used. */
static void select_workload(struct regul_tuner *tuner, double call_ns,
                            const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *nearest = NULL, **spare = &tuner->workloads[0];
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        struct regul_workload_class *workload = tuner->workloads[i];
        if (workload &&
            distance(tuner, workload, call_ns) < (nearest ? distance(tuner, nearest, call_ns) : CLASS_RATIO))
            nearest = workload;
        if (*spare && (!workload || workload->used_at_ns < (*spare)->used_at_ns))
            spare = &tuner->workloads[i];
    }
    if (!nearest && (*spare || (*spare = allocate_workload(&tuner->candidates)))) {
        /* Longer calls start unfolded, as the program would have run them. */
        bool longer = tuner->current && call_ns > tuner->current->typical_ns;
        bool unfold = longer && inputs->policy.limit <= 0 && !inputs->contended;
        int level = unfold ? top_level(tuner) : tuner->level;
        nearest = *spare;
        regul_workload_reset(nearest, level,
                             call_ns * tuner->candidates.cores[tuner->level] / tuner->candidates.cores[level],
                             inputs);
        tuner->current = NULL;
    }
    if (nearest && nearest != tuner->current) {
        note_switch(tuner);
        nearest->last_ns = 0;
        nearest->observations = 0;
        nearest->used_at_ns = inputs->now_ns;
        tuner->current = nearest;
    }
}

static void conclude_trial(struct regul_tuner *tuner, double call_ns,
                           const struct regul_policy_inputs *inputs)
{
    const struct regul_batch *batch = &tuner->batch;
    double at_current_ns = tuner->before_ns * (batch->calls + (batch->warm_up_ns > 0));
    inputs->budget->credit_ns -= MAX((double)(batch->busy_ns + batch->warm_up_ns) - at_current_ns, 0);
    tuner->trial_ns = call_ns;
    tuner->current->last_ns = 0;
    tuner->current->observations = 0;
    begin_observation(tuner, REGUL_AFTER_TRIAL, regul_tuner_current_level(tuner), inputs->now_ns);
}

/* If the unfolded calls after an overrun are as short as ever, folding caused it, and not larger input. */
static void conclude_after_overrun(struct regul_tuner *tuner, double call_ns,
                                   const struct regul_policy_inputs *inputs)
{
    struct regul_workload_class *before = tuner->current;
    select_workload(tuner, call_ns, inputs);
    if (tuner->current == before || call_ns < (double)MIN_OVERRUN_NS / CLASS_RATIO) {
        if (tuner->since_overrun < 8)
            regul_workload_suspend_folding(before, inputs->now_ns);
        tuner->since_overrun = 0;
    }
    begin_observation(tuner, REGUL_AT_CURRENT_LEVEL, regul_tuner_current_level(tuner), inputs->now_ns);
}

/* Changes the class if need be. Returns whether the observation was made on that class's current level. */
static bool classify(struct regul_tuner *tuner, double call_ns, const struct regul_policy_inputs *inputs)
{
    const struct regul_workload_class *workload = tuner->current;
    bool misfit = !workload || ratio(call_ns, workload->typical_ns) >= CLASS_RATIO;
    tuner->suspect_stall = misfit && workload && call_ns > workload->typical_ns && !tuner->suspect_stall;
    if (misfit && !tuner->suspect_stall)
        select_workload(tuner, call_ns, inputs);
    return tuner->current && !tuner->suspect_stall && tuner->level == regul_tuner_current_level(tuner);
}

static void conclude_at_current(struct regul_tuner *tuner, double call_ns,
                                const struct regul_policy_inputs *inputs)
{
    if (tuner->step == REGUL_AFTER_TRIAL) {
        inputs->budget->credit_ns -= MAX((double)tuner->batch.warm_up_ns - call_ns, 0);
        if (ratio(call_ns, tuner->before_ns) < CLASS_RATIO)
            regul_workload_add_trial(tuner->current, tuner->trial_level, (tuner->before_ns + call_ns) / 2,
                                     tuner->trial_ns, inputs);
    }
    int trial = -1;
    if (classify(tuner, call_ns, inputs)) {
        struct regul_workload_class *workload = tuner->current;
        workload->longest_ns = MAX((float)tuner->batch.longest_ns, workload->longest_ns * 0.75F);
        workload->history.busy_ns += (double)tuner->batch.busy_ns;
        regul_workload_observe(workload, call_ns, inputs);
        if (tuner->predicted)
            regul_workload_add_prediction(workload, tuner->prediction,
                                          tuner->prediction[tuner->candidates.levels]);
        if (inputs->may_try)
            regul_workload_decide(workload, inputs);
        /* Delay one trial in four, so that trials do not fall in step with a pattern in the program. */
        if (workload->observations > 2 || (inputs->now_ns >> 10) % 4 != 0)
            trial = regul_workload_next_trial(workload, MAX(call_ns * tuner->min_calls, TRIAL_NS), inputs);
    }
    if (++tuner->observations_in_class % STABLE_OBSERVATIONS == 0)
        tuner->min_calls = MAX(tuner->min_calls / 2, 1);
    tuner->since_overrun = MIN(tuner->since_overrun + 1, INT_MAX / 2);
    tuner->before_ns = call_ns;
    tuner->trial_level = trial;
    begin_observation(tuner, trial < 0 ? REGUL_AT_CURRENT_LEVEL : REGUL_ON_TRIAL,
                      trial < 0 ? regul_tuner_current_level(tuner) : trial, inputs->now_ns);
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
    if (tuner->step == REGUL_ON_TRIAL)
        conclude_trial(tuner, call_ns, inputs);
    else if (overran && tuner->current && !tuner->current->folded_for_contention)
        begin_observation(tuner, REGUL_AFTER_OVERRUN, top_level(tuner), inputs->now_ns);
    else if (tuner->step == REGUL_AFTER_OVERRUN)
        conclude_after_overrun(tuner, call_ns, inputs);
    else
        conclude_at_current(tuner, call_ns, inputs);
}
