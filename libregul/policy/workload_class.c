#include "libregul/policy/workload_class.h"

#include <string.h>

#include "libregul/base/util.h"

#define FIRST_NOISE 0.1
#define HIGH_NOISE 0.15
#define DRIFT 1.3 /* a call's time may change by this factor, and by its noise, before trials start again */
#define FIRST_RECHECK_NS (32 * REGUL_MS)
#define LAST_RECHECK_NS (2 * REGUL_SECOND)
#define CHEAP_RECHECK 0.002 /* of the time between two: such a trial is made even in debt */
#define TIME_SLICE_NS (4 * REGUL_MS)
#define LONG_CALL_NS REGUL_MS
#define VERY_LONG_CALL_NS (30 * REGUL_MS)

static void recheck_soon(struct regul_behaviour *behaviour, int64_t now_ns)
{
    behaviour->recheck_gap_ns = FIRST_RECHECK_NS;
    behaviour->recheck_at_ns = now_ns + FIRST_RECHECK_NS;
}

void regul_behaviour_reset(struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int rung,
                           double call_ns, const struct regul_situation *situation)
{
    memset(behaviour->windows, 0, ladder->rungs * sizeof *behaviour->windows);
    *behaviour = (struct regul_behaviour){.controller = {.rung = (short)rung},
                                          .typical_ns = (float)call_ns,
                                          .judged_ns = (float)call_ns,
                                          .noise = FIRST_NOISE,
                                          .crowded = situation->crowded,
                                          .yielded = situation->crowded && rung < ladder->rungs - 1,
                                          .windows = behaviour->windows,
                                          .rungs = behaviour->rungs};
    recheck_soon(behaviour, situation->now_ns);
}

static void forget_trials(struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                          int64_t now_ns)
{
    for (int rung = 0; rung < ladder->rungs; rung++)
        behaviour->windows[rung].count = 0;
    behaviour->judged_ns = behaviour->typical_ns;
    recheck_soon(behaviour, now_ns);
}

void regul_behaviour_observe(struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                             double call_ns, const struct regul_situation *situation)
{
    if (behaviour->last_ns > 0) {
        /* For normal noise the mean step between neighbours is 1.13 deviations. */
        double step =
            2 * __builtin_fabs(call_ns - behaviour->last_ns) / (call_ns + behaviour->last_ns) / 1.13;
        behaviour->noise_samples = MIN(behaviour->noise_samples + 1, 15);
        behaviour->noise += (float)(step - behaviour->noise) / (float)(behaviour->noise_samples + 1);
    }
    behaviour->last_ns = (float)call_ns;
    behaviour->typical_ns += (float)(call_ns - behaviour->typical_ns) / REGUL_WINDOW;
    behaviour->observations++;
    behaviour->used_at_ns = situation->now_ns;

    double change =
        MAX(behaviour->typical_ns / behaviour->judged_ns, behaviour->judged_ns / behaviour->typical_ns);
    bool changed = change > DRIFT + 2 * behaviour->noise || behaviour->crowded != situation->crowded;
    if (changed)
        forget_trials(behaviour, ladder, situation->now_ns);
    if (changed || behaviour->waiting != situation->policy.waiting) /* the next move is no second thought */
        behaviour->controller.reversals = behaviour->controller.direction = 0;
    behaviour->crowded = situation->crowded;
    behaviour->waiting = situation->policy.waiting;
}

static int trials_needed(const struct regul_behaviour *behaviour)
{
    if (behaviour->noise > HIGH_NOISE)
        return REGUL_WINDOW;
    return behaviour->typical_ns >= VERY_LONG_CALL_NS ? 1 : behaviour->typical_ns >= LONG_CALL_NS ? 2 : 3;
}

bool regul_behaviour_proven(const struct regul_behaviour *behaviour, int rung)
{
    return rung == behaviour->controller.rung || behaviour->windows[rung].count >= trials_needed(behaviour);
}

static double predicted_speed(const struct regul_behaviour *behaviour, int rung)
{
    double there = 0, here = 0;
    for (int i = 0; i < behaviour->predictions; i++) {
        there += behaviour->rungs[rung].predicted[i];
        here += behaviour->rungs[behaviour->controller.rung].predicted[i];
    }
    return here > 0 ? there / here : 0;
}

double regul_behaviour_speed(const struct regul_behaviour *behaviour, int rung, enum regul_estimator *source)
{
    if (rung == behaviour->controller.rung)
        return 1;
    const struct regul_window *window = &behaviour->windows[rung];
    bool probed = window->count >= trials_needed(behaviour) || behaviour->predictions == 0;
    if (source)
        *source = probed ? REGUL_ESTIMATOR_PROBE : REGUL_ESTIMATOR_MODEL;
    return probed ? window->last_speed : predicted_speed(behaviour, rung);
}

/* The probe overrules the model wherever it has had enough trials. */
static void estimate(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                     struct regul_point *points)
{
    for (int rung = 0; rung < ladder->rungs; rung++) {
        const struct regul_window *window = &behaviour->windows[rung];
        if (window->count >= trials_needed(behaviour))
            points[rung] = regul_probe_estimate(window, behaviour->noise);
        else
            points[rung] =
                (struct regul_point){(float)predicted_speed(behaviour, rung), behaviour->model_error};
    }
}

/* A limit is heeded at once, and the burden of proof passes to the cores beyond. Until a trial says
 * otherwise, folding is taken to cost its share. */
static void presume(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder, double limit,
                    struct regul_point *points)
{
    int home = behaviour->controller.rung, rung = limit > 0 ? regul_ladder_find(ladder, limit) : home;
    if (rung >= home)
        return;
    const struct regul_window *window = &behaviour->windows[rung];
    float share = (float)ladder->cores[rung] / (float)ladder->cores[home];
    points[rung] = (struct regul_point){window->count > 0 ? window->last_speed : share, 0};
}

/* The highest rung that a crowd leaves. Threads that meet more often than the kernel switches between
 * programs gain nothing from a shared core, and no trial is long enough to show it. Nor do bound
 * threads, which the kernel cannot move away from a busy CPU to an idle one. */
static int ceiling(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                   const struct regul_situation *situation)
{
    int top = ladder->rungs - 1;
    if (!situation->crowded || top == 0)
        return top;
    double between_meetings_ns = behaviour->typical_ns / (situation->barriers + 1.0);
    double work_ns = between_meetings_ns * ladder->cores[behaviour->controller.rung] / situation->free_cores;
    if (!situation->bound && work_ns > (behaviour->yielded ? 2 : 1) * (double)TIME_SLICE_NS)
        return top;
    return regul_ladder_find(ladder, situation->free_cores);
}

static void move(struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int from, double speed)
{
    regul_probe_rebase(behaviour->windows, ladder->rungs, from, behaviour->controller.rung, speed);
    behaviour->judged_ns = behaviour->typical_ns /= (float)speed;
    behaviour->longest_ns /= (float)MIN(speed, 1);
    behaviour->last_ns = 0;
    behaviour->observations = 0;
}

/* Moves without evidence, taking the region to scale where it has not been tried. */
static int jump(struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int to)
{
    int from = behaviour->controller.rung;
    double speed = regul_behaviour_speed(behaviour, to, NULL);
    behaviour->controller.rung = (short)to;
    if (from != to)
        move(behaviour, ladder, from, speed > 0 ? speed : (double)ladder->cores[to] / ladder->cores[from]);
    return to;
}

int regul_behaviour_decide(struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                           const struct regul_situation *situation)
{
    int from = behaviour->controller.rung, highest = ceiling(behaviour, ladder, situation);
    if (situation->now_ns < behaviour->rest_until_ns)
        return from;
    if (from > highest || (behaviour->yielded && from < highest)) {
        behaviour->yielded = highest < ladder->rungs - 1;
        return jump(behaviour, ladder, highest);
    }
    struct regul_point points[REGUL_MAX_RUNGS];
    estimate(behaviour, ladder, points);
    presume(behaviour, ladder, situation->policy.limit, points);
    for (int rung = highest + 1; rung < ladder->rungs; rung++)
        points[rung].speed = 0;
    int to = regul_decide(&behaviour->controller, ladder, points, &situation->policy);
    if (to != from) {
        behaviour->yielded = false;
        move(behaviour, ladder, from, points[to].speed);
    }
    return to;
}

void regul_behaviour_rest(struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                          int64_t now_ns)
{
    jump(behaviour, ladder, ladder->rungs - 1);
    behaviour->yielded = false;
    forget_trials(behaviour, ladder, now_ns);
    behaviour->rest_ns = MIN(MAX(2 * behaviour->rest_ns, FIRST_RECHECK_NS), 8 * LAST_RECHECK_NS);
    behaviour->rest_until_ns = now_ns + behaviour->rest_ns;
}

/* Whether a point, taken alone, might or must move the controller. */
static bool moves(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int rung,
                  struct regul_point point, const struct regul_policy *policy, double errors)
{
    struct regul_point points[REGUL_MAX_RUNGS];
    estimate(behaviour, ladder, points);
    points[rung] = point;
    return regul_would_move(&behaviour->controller, ladder, points, policy, rung, errors);
}

void regul_behaviour_tried(struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int rung,
                           double home_ns, double there_ns, const struct regul_situation *situation)
{
    struct regul_window *window = &behaviour->windows[rung];
    /* A trial that contradicts the window may be the first of a new phase, so trials start again. It
     * is itself left out, having been picked for being extreme. */
    struct regul_point alone = {(float)(home_ns / there_ns), behaviour->noise + 0.02F};
    double serial = rung == 0 ? alone.speed : regul_behaviour_speed(behaviour, 0, NULL);
    double unfolded =
        rung == ladder->rungs - 1 ? alone.speed : regul_behaviour_speed(behaviour, ladder->rungs - 1, NULL);
    if (serial > 0 && unfolded > 0)
        regul_tally_add(&behaviour->tally, unfolded / serial);
    double contrast = window->count > 0 ? alone.speed / window->last_speed : 1;
    if (contrast > 1 + 3 * alone.error && moves(behaviour, ladder, rung, alone, &situation->policy, -2)) {
        window->last_speed = alone.speed;
        forget_trials(behaviour, ladder, situation->now_ns);
        return;
    }
    regul_probe_record(window, home_ns, there_ns, situation->now_ns);
}

void regul_behaviour_predicted(struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                               const float *speedups, double error)
{
    for (int rung = 0; rung < ladder->rungs; rung++) {
        float *predicted = behaviour->rungs[rung].predicted;
        memmove(predicted + 1, predicted, (REGUL_WINDOW - 1) * sizeof *predicted);
        predicted[0] = speedups[rung];
    }
    behaviour->predictions = MIN(behaviour->predictions + 1, REGUL_WINDOW);
    behaviour->model_error = (float)error;
}

/* Whether more trials of a rung could change the decision. */
static bool unsettled(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int rung,
                      const struct regul_policy *policy)
{
    const struct regul_window *window = &behaviour->windows[rung];
    if (window->count == 0) /* the model spares long calls their slow trial, until a recheck is due */
        return behaviour->predictions == 0 || behaviour->typical_ns < LONG_CALL_NS;
    if (window->count == REGUL_WINDOW)
        return false;
    if (behaviour->predictions > 0 && window->count < trials_needed(behaviour))
        return true;
    return moves(behaviour, ladder, rung, regul_probe_estimate(window, behaviour->noise), policy, 2);
}

/* The curve is taken to have one peak, but folding has a cost of its own and one core has no fork. So a rung
 * behind a clearly worse one is passed over, unless it is at an end of the ladder. */
static bool hidden(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder, int rung,
                   const struct regul_policy *policy)
{
    int home = behaviour->controller.rung, step = rung > home ? 1 : -1;
    if (rung == 0 || rung == ladder->rungs - 1)
        return false;
    for (int between = home + step; between != rung; between += step) {
        struct regul_point point = regul_probe_estimate(&behaviour->windows[between], behaviour->noise);
        if (point.speed > 0 && !moves(behaviour, ladder, between, point, policy, 3))
            return true;
    }
    return false;
}

/* The time that a trial is expected to lose, for each nanosecond that it would have taken at home. */
static double expected_loss(const struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                            int rung, double fork_ns)
{
    double speed = regul_behaviour_speed(behaviour, rung, NULL);
    if (speed > 0)
        return MAX(1 / speed - 1, 0);
    int home = behaviour->controller.rung;
    double work = MAX(1 - 2 * fork_ns / behaviour->typical_ns, 0);
    if (rung > home)
        return MAX(fork_ns / behaviour->typical_ns - 0.01, 0);
    return MAX(work * ladder->cores[home] / ladder->cores[rung] - 1, 0);
}

int regul_behaviour_next_trial(struct regul_behaviour *behaviour, const struct regul_ladder *ladder,
                               double observation_ns, const struct regul_situation *situation)
{
    int64_t now_ns = situation->now_ns;
    if (!situation->may_try || situation->estimator == REGUL_ESTIMATOR_MODEL || behaviour->observations < 2 ||
        now_ns < behaviour->rest_until_ns)
        return -1;
    int open = -1, oldest = -1, highest = ceiling(behaviour, ladder, situation);
    for (int rung = 0; rung <= highest; rung++) {
        const struct regul_window *window = &behaviour->windows[rung];
        if (rung == behaviour->controller.rung || hidden(behaviour, ladder, rung, &situation->policy))
            continue;
        double loss = expected_loss(behaviour, ladder, rung, situation->fork_ns);
        double loss_ns = observation_ns * loss / (behaviour->typical_ns < LONG_CALL_NS / 4 ? 1 + loss : 1);
        const struct regul_budget *budget = situation->budget;
        if (unsettled(behaviour, ladder, rung, &situation->policy)) {
            if (open < 0 && (loss_ns <= 0 || loss_ns <= budget->credit_ns + budget->advance_ns))
                open = rung;
        } else if (now_ns >= behaviour->recheck_at_ns &&
                   loss_ns <= MAX(budget->credit_ns / 2, CHEAP_RECHECK * behaviour->recheck_gap_ns) &&
                   (oldest < 0 || window->tried_at_ns < behaviour->windows[oldest].tried_at_ns)) {
            oldest = rung;
        }
    }
    if (open < 0 && oldest >= 0) {
        behaviour->recheck_gap_ns = MIN(2 * behaviour->recheck_gap_ns, LAST_RECHECK_NS);
        behaviour->recheck_at_ns = now_ns + behaviour->recheck_gap_ns;
    }
    return open >= 0 ? open : oldest;
}
