#include "libregul/policy/phase_tuner.h"

#include <math.h>
#include <stdlib.h>

#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

/* The alternatives to the current mode. Those before these are the levels of the candidate core counts. */
enum {
    OTHER_FORK = REGUL_MAX_LEVELS,
    OWN_CHOICES,
    ALTERNATIVES
};

/* A count that is further from the current one would make a trial's first call very slow. */
#define NEAR_LEVELS 2
/* A trial takes at most this part of the run so far, and loses at most this part of the budget for that time.
 */
#define TRIAL_PART (1.0 / 8)
#define STALL_TIME_SLICES 4 /* a greater loss was a stall, and is not charged to the budget */

static double pace(struct regul_phase_sum sum)
{
    return sum.elapsed_ns / sum.work_ns;
}

static bool is_default(struct regul_phase_mode mode)
{
    return mode.cores == REGUL_PHASE_ALL_CORES && !mode.own_fork;
}

static void move(struct regul_phase_tuner *tuner, struct regul_phase_mode mode)
{
    tuner->mode = mode;
    tuner->moves++;
    tuner->usual = (struct regul_phase_sum){0};
    tuner->interval_ns = 0;
    tuner->settled_ns = 0;
}

/* The runtime's fork is rarely the faster, so it keeps its long wait. */
static void restart_retries(struct regul_phase_tuner *tuner, int64_t due_ns)
{
    for (int alternative = 0; alternative < ALTERNATIVES; alternative++)
        if (alternative != OTHER_FORK || !tuner->mode.own_fork)
            tuner->retries[alternative] = (struct regul_backoff){.until_ns = due_ns};
}

static void add_default_trial(struct regul_phase_tuner *tuner, double log_ratio)
{
    tuner->default_trials++;
    double weight = MAX(1.0 / tuner->default_trials, regul_parameters.smoothing);
    tuner->log_default += weight * (log_ratio - tuner->log_default);
}

static void end_trial(struct regul_phase_tuner *tuner, bool won, int64_t now_ns)
{
    tuner->on_trial = false;
    tuner->settled_ns = 0;
    double log_ratio = tuner->tried.work_ns > 0 ? regul_log(pace(tuner->tried) / pace(tuner->usual)) : 0;
    if (is_default(tuner->trial) && tuner->tried.work_ns > 0)
        add_default_trial(tuner, log_ratio);
    if (!won) {
        struct regul_backoff_range range = regul_parameters.phase_retry;
        /* The slower the mode was, the later it is tried again. */
        range.first_ns += (int64_t)(MAX(log_ratio, 0) * (double)range.longest_ns);
        regul_backoff_extend(&tuner->retries[tuner->alternative], range, now_ns);
        return;
    }
    if (is_default(tuner->mode))
        add_default_trial(tuner, 0);
    tuner->log_default = is_default(tuner->trial) ? 0 : tuner->log_default - log_ratio;
    move(tuner, tuner->trial);
    restart_retries(tuner, now_ns + regul_parameters.phase_retry.first_ns);
}

/* The first slice finds the threads asleep and the caches cold, so it counts in the cost but not in the
 * verdict. A longer run affords a longer trial, which averages over longer cycles of the program. */
static void continue_trial(struct regul_phase_tuner *tuner, const struct regul_phase_inputs *inputs)
{
    const struct regul_parameters *parameters = &regul_parameters;
    const struct regul_phase_slice *slice = &tuner->slice;
    struct regul_budget *budget = inputs->budget;
    bool first = tuner->settled_ns == 0;
    tuner->settled_ns += (double)slice->elapsed_ns;
    if (first) {
        tuner->warm_up_ns = (double)slice->elapsed_ns - (double)slice->work_ns * pace(tuner->usual);
    } else {
        tuner->tried.elapsed_ns += (double)slice->elapsed_ns;
        tuner->tried.work_ns += (double)slice->work_ns;
    }
    double lost_ns = tuner->tried.elapsed_ns - tuner->tried.work_ns * pace(tuner->usual);
    double age_ns = (double)(inputs->now_ns - budget->began_ns);
    double allowed_ns =
        MIN((double)parameters->phase_slice_ns / 2 + TRIAL_PART * parameters->trial_rate * age_ns,
            (double)parameters->time_slice_ns);
    double enough_ns =
        MIN(MAX(TRIAL_PART * age_ns, parameters->phase_trial.first_ns), parameters->phase_trial.longest_ns);
    if (lost_ns <= allowed_ns && tuner->settled_ns < enough_ns && (slice->differs || !first))
        return;
    budget->credit_ns -=
        MIN(MAX(lost_ns + tuner->warm_up_ns, 0), STALL_TIME_SLICES * (double)parameters->time_slice_ns);
    end_trial(tuner, lost_ns < -parameters->tie * tuner->tried.elapsed_ns, inputs->now_ns);
}

/* Returns false if the alternative is the current mode, or is not worth a trial. */
static bool find_alternative(const struct regul_phase_tuner *tuner, int alternative,
                             const struct regul_candidates *candidates,
                             const struct regul_phase_inputs *inputs, struct regul_phase_mode *mode)
{
    const struct regul_phase_slice *slice = &tuner->slice;
    int top = regul_top_level(candidates);
    *mode = tuner->mode;
    if (alternative == OTHER_FORK) {
        *mode = (struct regul_phase_mode){REGUL_PHASE_ALL_CORES, !tuner->mode.own_fork};
        return inputs->carries || tuner->mode.own_fork;
    }
    if (alternative == OWN_CHOICES) {
        mode->cores = 0;
        return tuner->mode.cores != 0;
    }
    if (alternative > top || !inputs->may_fold || !slice->alternates)
        return false;
    int usual = regul_candidates_find(candidates, (double)slice->core_work_ns / (double)slice->work_ns + 0.5);
    mode->cores = (short)(alternative == top ? REGUL_PHASE_ALL_CORES : candidates->cores[alternative]);
    return mode->cores != tuner->mode.cores &&
           (alternative == top || abs(alternative - usual) <= NEAR_LEVELS);
}

/* The alternative that has been due for longest is next. */
static void begin_trial(struct regul_phase_tuner *tuner, const struct regul_phase_inputs *inputs)
{
    struct regul_candidates candidates;
    regul_candidates_init(&candidates, inputs->cores, inputs->cores, 0);
    int64_t due_ns = inputs->now_ns;
    for (int alternative = 0; alternative < ALTERNATIVES; alternative++) {
        struct regul_phase_mode mode;
        if (tuner->retries[alternative].until_ns < due_ns &&
            find_alternative(tuner, alternative, &candidates, inputs, &mode)) {
            due_ns = tuner->retries[alternative].until_ns;
            tuner->alternative = alternative;
            tuner->trial = mode;
            tuner->on_trial = true;
        }
    }
    if (tuner->on_trial) {
        tuner->tried = (struct regul_phase_sum){0};
        tuner->settled_ns = 0;
    }
}

/* If the calls have become longer or shorter, another mode may now be faster. */
static void notice_drift(struct regul_phase_tuner *tuner, int64_t now_ns)
{
    double interval_ns = tuner->usual.elapsed_ns / tuner->usual.synchronizations;
    if (tuner->interval_ns > 0 && fabs(regul_log(interval_ns / tuner->interval_ns)) <= regul_parameters.drift)
        return;
    if (tuner->interval_ns > 0)
        restart_retries(tuner, now_ns);
    tuner->interval_ns = interval_ns;
}

/* regul's own fork is nearly always the faster, so it is used from the start, and the runtime's is tried. */
static void observe(struct regul_phase_tuner *tuner, const struct regul_phase_inputs *inputs)
{
    const struct regul_parameters *parameters = &regul_parameters;
    const struct regul_phase_slice *slice = &tuner->slice;
    double elapsed_ns = (double)slice->elapsed_ns, span_ns = (double)parameters->phase_trial.first_ns;
    bool dense = slice->elapsed_ns < slice->synchronizations * parameters->dense_ns;
    if (tuner->moves == 0 && dense && inputs->carries) {
        move(tuner, (struct regul_phase_mode){.own_fork = true});
        return;
    }
    bool is_plain = tuner->mode.cores == 0 && !tuner->mode.own_fork;
    if (slice->work_ns == 0 || (is_plain && !dense))
        return;
    if (tuner->settled_ns > 0) { /* the first slice is a warm-up here too */
        double kept = span_ns / (span_ns + elapsed_ns);
        tuner->usual.elapsed_ns = kept * tuner->usual.elapsed_ns + elapsed_ns;
        tuner->usual.work_ns = kept * tuner->usual.work_ns + (double)slice->work_ns;
        tuner->usual.synchronizations =
            kept * tuner->usual.synchronizations + (double)slice->synchronizations;
    }
    tuner->settled_ns += elapsed_ns;
    if (tuner->usual.work_ns == 0 || tuner->settled_ns < span_ns / 4)
        return;
    notice_drift(tuner, inputs->now_ns);
    if (inputs->budget->credit_ns >= 0)
        begin_trial(tuner, inputs);
}

void regul_phase_conclude(struct regul_phase_tuner *tuner, const struct regul_phase_inputs *inputs)
{
    if (tuner->on_trial)
        continue_trial(tuner, inputs);
    else
        observe(tuner, inputs);
    tuner->slice = (struct regul_phase_slice){0};
    if (tuner->usual.work_ns > 0 && tuner->default_trials > 0) /* the serial code is taken to stay the same */
        tuner->default_slowdown =
            (float)MAX(1 + (regul_exp(tuner->log_default) - 1) * pace(tuner->usual), 0.5);
}

void regul_phase_interrupt(struct regul_phase_tuner *tuner)
{
    tuner->on_trial = false;
    tuner->settled_ns = 0;
    tuner->slice = (struct regul_phase_slice){0};
}
