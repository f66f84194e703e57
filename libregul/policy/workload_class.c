#include "libregul/policy/workload_class.h"

#include <string.h>

#include "libregul/base/util.h"

#define FIRST_NOISE 0.1
#define HIGH_NOISE 0.15
#define DRIFT 1.3 /* a call's time may change by this factor, and by its noise, before trials start again */
#define MIN_RECHECK_NS (32 * REGUL_MS)
#define MAX_RECHECK_NS (2 * REGUL_SECOND)
#define CHEAP_RECHECK 0.002 /* a recheck that loses less than this part of its interval needs no budget */
#define TIME_SLICE_NS (4 * REGUL_MS)
#define LONG_CALL_NS REGUL_MS
#define VERY_LONG_CALL_NS (30 * REGUL_MS)

static int top_level(const struct regul_workload_class *workload)
{
    return workload->candidates.levels - 1;
}

static void recheck_soon(struct regul_workload_class *workload, int64_t now_ns)
{
    workload->recheck_gap_ns = MIN_RECHECK_NS;
    workload->recheck_at_ns = now_ns + MIN_RECHECK_NS;
}

void regul_workload_reset(struct regul_workload_class *workload, int level, double call_ns,
                          const struct regul_policy_inputs *inputs)
{
    memset(workload->windows, 0, workload->candidates.levels * sizeof *workload->windows);
    *workload = (struct regul_workload_class){.controller = {.level = (short)level},
                                              .typical_ns = (float)call_ns,
                                              .baseline_ns = (float)call_ns,
                                              .noise = FIRST_NOISE,
                                              .contended = inputs->contended,
                                              .folded_for_contention =
                                                  inputs->contended && level < top_level(workload),
                                              .candidates = workload->candidates,
                                              .windows = workload->windows,
                                              .predicted = workload->predicted};
    recheck_soon(workload, inputs->now_ns);
}

static void forget_trials(struct regul_workload_class *workload, int64_t now_ns)
{
    for (int level = 0; level < workload->candidates.levels; level++)
        workload->windows[level].count = 0;
    workload->baseline_ns = workload->typical_ns;
    recheck_soon(workload, now_ns);
}

void regul_workload_observe(struct regul_workload_class *workload, double call_ns,
                            const struct regul_policy_inputs *inputs)
{
    if (workload->last_ns > 0) {
        /* With Gaussian noise, successive values differ by 1.13 standard deviations on average. */
        double step = 2 * __builtin_fabs(call_ns - workload->last_ns) / (call_ns + workload->last_ns) / 1.13;
        workload->noise_samples = MIN(workload->noise_samples + 1, 15);
        workload->noise += (float)(step - workload->noise) / (float)(workload->noise_samples + 1);
    }
    workload->last_ns = (float)call_ns;
    workload->typical_ns += (float)(call_ns - workload->typical_ns) / REGUL_WINDOW;
    workload->observations++;
    workload->used_at_ns = inputs->now_ns;

    double change =
        MAX(workload->typical_ns / workload->baseline_ns, workload->baseline_ns / workload->typical_ns);
    bool changed = change > DRIFT + 2 * workload->noise || workload->contended != inputs->contended;
    if (changed)
        forget_trials(workload, inputs->now_ns);
    if (changed || workload->waiting != inputs->policy.waiting) /* do not count the next move as a reversal */
        workload->controller.reversals = workload->controller.direction = 0;
    workload->contended = inputs->contended;
    workload->waiting = inputs->policy.waiting;
}

static int trials_needed(const struct regul_workload_class *workload)
{
    if (workload->noise > HIGH_NOISE)
        return REGUL_WINDOW;
    return workload->typical_ns >= VERY_LONG_CALL_NS ? 1 : workload->typical_ns >= LONG_CALL_NS ? 2 : 3;
}

bool regul_workload_is_measured(const struct regul_workload_class *workload, int level)
{
    return level == workload->controller.level || workload->windows[level].count >= trials_needed(workload);
}

static double predicted_speed(const struct regul_workload_class *workload, int level)
{
    double there = 0, here = 0;
    for (int i = 0; i < workload->predictions; i++) {
        there += workload->predicted[level][i];
        here += workload->predicted[workload->controller.level][i];
    }
    return here > 0 ? there / here : 0;
}

double regul_workload_speed(const struct regul_workload_class *workload, int level,
                            enum regul_estimator *source)
{
    if (level == workload->controller.level)
        return 1;
    const struct regul_window *window = &workload->windows[level];
    bool probed = window->count >= trials_needed(workload) || workload->predictions == 0;
    if (source)
        *source = probed ? REGUL_ESTIMATOR_PROBE : REGUL_ESTIMATOR_MODEL;
    return probed ? window->last_speed : predicted_speed(workload, level);
}

/* The probe overrules the model wherever it has had enough trials. */
static void estimate(const struct regul_workload_class *workload, struct regul_point *points)
{
    for (int level = 0; level < workload->candidates.levels; level++) {
        const struct regul_window *window = &workload->windows[level];
        if (window->count >= trials_needed(workload))
            points[level] = regul_probe_estimate(window, workload->noise);
        else
            points[level] =
                (struct regul_point){(float)predicted_speed(workload, level), workload->model_error};
    }
}

/* Makes a core limit take effect at once: the extra cores are used only if a trial shows that they help.
 * Until the level at the limit has had a trial, its speed is assumed to be proportional to its cores. */
static void assume_speed_at_limit(const struct regul_workload_class *workload, double limit,
                                  struct regul_point *points)
{
    int current = workload->controller.level,
        level = limit > 0 ? regul_candidates_find(&workload->candidates, limit) : current;
    if (level >= current)
        return;
    const struct regul_window *window = &workload->windows[level];
    float fraction = (float)workload->candidates.cores[level] / (float)workload->candidates.cores[current];
    points[level] = (struct regul_point){window->count > 0 ? window->last_speed : fraction, 0};
}

/* Under contention a team is kept to the free cores in two cases. Threads that synchronize more often than
 * once a time slice gain nothing from a shared core, and no trial is long enough to show that. Bound threads
 * cannot be moved by the kernel from a busy CPU to an idle one. */
static int highest_allowed_level(const struct regul_workload_class *workload,
                                 const struct regul_policy_inputs *inputs)
{
    int top = top_level(workload);
    if (!inputs->contended || top == 0)
        return top;
    double between_barriers_ns = workload->typical_ns / (inputs->barriers + 1.0);
    double work_ns =
        between_barriers_ns * workload->candidates.cores[workload->controller.level] / inputs->free_cores;
    if (!inputs->bound && work_ns > (workload->folded_for_contention ? 2 : 1) * (double)TIME_SLICE_NS)
        return top;
    return regul_candidates_find(&workload->candidates, inputs->free_cores);
}

static void rebase(struct regul_workload_class *workload, int from, double speed)
{
    regul_probe_rebase(workload->windows, workload->candidates.levels, from, workload->controller.level,
                       speed);
    workload->baseline_ns = workload->typical_ns /= (float)speed;
    workload->longest_ns /= (float)MIN(speed, 1);
    workload->last_ns = 0;
    workload->observations = 0;
}

/* Changes level without asking the controller. Where the speed is unknown, linear scaling is assumed. */
static void force_level(struct regul_workload_class *workload, int to)
{
    int from = workload->controller.level;
    double speed = regul_workload_speed(workload, to, NULL);
    workload->controller.level = (short)to;
    if (from != to)
        rebase(workload, from,
               speed > 0 ? speed : (double)workload->candidates.cores[to] / workload->candidates.cores[from]);
}

void regul_workload_decide(struct regul_workload_class *workload, const struct regul_policy_inputs *inputs)
{
    int from = workload->controller.level, highest = highest_allowed_level(workload, inputs);
    if (inputs->now_ns < workload->no_folding_until_ns)
        return;
    if (from > highest || (workload->folded_for_contention && from < highest)) {
        workload->folded_for_contention = highest < top_level(workload);
        force_level(workload, highest);
        return;
    }
    struct regul_point points[REGUL_MAX_LEVELS];
    estimate(workload, points);
    assume_speed_at_limit(workload, inputs->policy.limit, points);
    for (int level = highest + 1; level < workload->candidates.levels; level++)
        points[level].speed = 0;
    int to = regul_decide(&workload->controller, &workload->candidates, points, &inputs->policy);
    if (to != from) {
        workload->folded_for_contention = false;
        rebase(workload, from, points[to].speed);
    }
}

void regul_workload_suspend_folding(struct regul_workload_class *workload, int64_t now_ns)
{
    force_level(workload, top_level(workload));
    workload->folded_for_contention = false;
    forget_trials(workload, now_ns);
    workload->no_folding_ns = MIN(MAX(2 * workload->no_folding_ns, MIN_RECHECK_NS), 8 * MAX_RECHECK_NS);
    workload->no_folding_until_ns = now_ns + workload->no_folding_ns;
}

/* regul_would_move, with the given point in place of the level's own estimate. */
static bool would_move_with(const struct regul_workload_class *workload, int level, struct regul_point point,
                            const struct regul_policy *policy, double errors)
{
    struct regul_point points[REGUL_MAX_LEVELS];
    estimate(workload, points);
    points[level] = point;
    return regul_would_move(&workload->controller, &workload->candidates, points, policy, level, errors);
}

void regul_workload_add_trial(struct regul_workload_class *workload, int level, double current_ns,
                              double trial_ns, const struct regul_policy_inputs *inputs)
{
    struct regul_window *window = &workload->windows[level];
    struct regul_point alone = {(float)(current_ns / trial_ns), workload->noise + 0.02F};
    double serial = level == 0 ? alone.speed : regul_workload_speed(workload, 0, NULL);
    double unfolded = level == top_level(workload)
                          ? alone.speed
                          : regul_workload_speed(workload, top_level(workload), NULL);
    if (serial > 0 && unfolded > 0)
        regul_history_add(&workload->history, unfolded / serial);
    /* A trial that contradicts the earlier ones may begin a new phase, so trials start again. It is not
     * recorded itself: it was picked for being extreme, and would bias the estimate. */
    double contrast = window->count > 0 ? alone.speed / window->last_speed : 1;
    if (contrast > 1 + 3 * alone.error && would_move_with(workload, level, alone, &inputs->policy, -2)) {
        window->last_speed = alone.speed;
        forget_trials(workload, inputs->now_ns);
        return;
    }
    regul_probe_record(window, current_ns, trial_ns, inputs->now_ns);
}

void regul_workload_add_prediction(struct regul_workload_class *workload, const float *speedups, double error)
{
    for (int level = 0; level < workload->candidates.levels; level++) {
        float *predicted = workload->predicted[level];
        memmove(predicted + 1, predicted, (REGUL_WINDOW - 1) * sizeof *predicted);
        predicted[0] = speedups[level];
    }
    workload->predictions = MIN(workload->predictions + 1, REGUL_WINDOW);
    workload->model_error = (float)error;
}

/* Whether more trials of a level could change the decision. */
static bool needs_more_trials(const struct regul_workload_class *workload, int level,
                              const struct regul_policy *policy)
{
    const struct regul_window *window = &workload->windows[level];
    if (window->count == 0) /* long calls with a prediction get their first trial only as a recheck */
        return workload->predictions == 0 || workload->typical_ns < LONG_CALL_NS;
    if (window->count == REGUL_WINDOW)
        return false;
    if (workload->predictions > 0 && window->count < trials_needed(workload))
        return true;
    return would_move_with(workload, level, regul_probe_estimate(window, workload->noise), policy, 2);
}

/* Speed is assumed to have one peak, so a level beyond a clearly worse one is not tried. The two ends are
 * exceptions, because the top level has no cost of folding, and one core has no cost of forking. */
static bool is_behind_worse_level(const struct regul_workload_class *workload, int level,
                                  const struct regul_policy *policy)
{
    int current = workload->controller.level, step = level > current ? 1 : -1;
    if (level == 0 || level == top_level(workload))
        return false;
    for (int between = current + step; between != level; between += step) {
        struct regul_point point = regul_probe_estimate(&workload->windows[between], workload->noise);
        if (point.speed > 0 && !would_move_with(workload, between, point, policy, 3))
            return true;
    }
    return false;
}

/* The time that a trial is expected to lose, as a fraction of its time on the current level. */
static double expected_loss(const struct regul_workload_class *workload, int level, double fork_ns)
{
    double speed = regul_workload_speed(workload, level, NULL);
    if (speed > 0)
        return MAX(1 / speed - 1, 0);
    int current = workload->controller.level;
    double work = MAX(1 - 2 * fork_ns / workload->typical_ns, 0);
    if (level > current)
        return MAX(fork_ns / workload->typical_ns - 0.01, 0);
    return MAX(work * workload->candidates.cores[current] / workload->candidates.cores[level] - 1, 0);
}

int regul_workload_next_trial(struct regul_workload_class *workload, double observation_ns,
                              const struct regul_policy_inputs *inputs)
{
    int64_t now_ns = inputs->now_ns;
    if (!inputs->may_try || inputs->estimator == REGUL_ESTIMATOR_MODEL || workload->observations < 2 ||
        now_ns < workload->no_folding_until_ns)
        return -1;
    int undecided = -1, oldest = -1, highest = highest_allowed_level(workload, inputs);
    for (int level = 0; level <= highest; level++) {
        const struct regul_window *window = &workload->windows[level];
        if (level == workload->controller.level || is_behind_worse_level(workload, level, &inputs->policy))
            continue;
        double loss = expected_loss(workload, level, inputs->fork_ns);
        double loss_ns = observation_ns * loss / (workload->typical_ns < LONG_CALL_NS / 4 ? 1 + loss : 1);
        const struct regul_budget *budget = inputs->budget;
        if (needs_more_trials(workload, level, &inputs->policy)) {
            if (undecided < 0 && (loss_ns <= 0 || loss_ns <= budget->credit_ns + budget->overdraft_ns))
                undecided = level;
        } else if (now_ns >= workload->recheck_at_ns &&
                   loss_ns <= MAX(budget->credit_ns / 2, CHEAP_RECHECK * workload->recheck_gap_ns) &&
                   (oldest < 0 || window->tried_at_ns < workload->windows[oldest].tried_at_ns)) {
            oldest = level;
        }
    }
    if (undecided < 0 && oldest >= 0) {
        workload->recheck_gap_ns = MIN(2 * workload->recheck_gap_ns, MAX_RECHECK_NS);
        workload->recheck_at_ns = now_ns + workload->recheck_gap_ns;
    }
    return undecided >= 0 ? undecided : oldest;
}
