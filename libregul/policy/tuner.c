#include "libregul/policy/tuner.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"

#define OBSERVATION_NS REGUL_MS
#define TRIAL_NS (REGUL_MS / 2)
#define SPARSE_OBSERVATION_NS (10 * REGUL_MS) /* on the wall clock, for short calls that come rarely */
#define NEW_BEHAVIOUR 4                       /* times longer or shorter */
#define LEAST_OVERRUN_NS (1500 * REGUL_US)
#define MOST_LEAST_CALLS 256
#define STEADY_STAY 256 /* observations of one behaviour, after which shorter ones are tried again */

static int top(const struct regul_judge *judge)
{
    return judge->ladder.rungs - 1;
}

int regul_judge_home(const struct regul_judge *judge)
{
    return judge->current ? judge->current->controller.rung : top(judge);
}

double regul_judge_speedup(const struct regul_judge *judge, int rung, enum regul_estimator *source)
{
    if (!judge->current)
        return 0;
    double serial = regul_behaviour_speed(judge->current, 0, source);
    return serial > 0 ? regul_behaviour_speed(judge->current, rung, source) / serial : 0;
}

static const struct regul_behaviour *main_behaviour(const struct regul_judge *judge)
{
    const struct regul_behaviour *longest = NULL;
    for (int i = 0; i < REGUL_BEHAVIOURS; i++) {
        const struct regul_behaviour *one = judge->behaviours[i];
        if (one && one->tally.trials > 0 && (!longest || one->tally.busy_ns > longest->tally.busy_ns))
            longest = one;
    }
    return longest;
}

const struct regul_tally *regul_judge_main_tally(const struct regul_judge *judge)
{
    const struct regul_behaviour *longest = main_behaviour(judge);
    return longest ? &longest->tally : NULL;
}

bool regul_judge_is_mixed(const struct regul_judge *judge)
{
    if (!judge->current)
        return false;
    double all_ns = 0, elsewhere_ns = 0;
    for (int i = 0; i < REGUL_BEHAVIOURS; i++) {
        const struct regul_behaviour *one = judge->behaviours[i];
        all_ns += one ? one->tally.busy_ns : 0;
        if (one && one->controller.rung != judge->current->controller.rung)
            elsewhere_ns += one->tally.busy_ns;
    }
    const struct regul_behaviour *longest = main_behaviour(judge);
    return elsewhere_ns > all_ns / 10 ||
           (elsewhere_ns > 0 && longest && longest->controller.rung != judge->current->controller.rung);
}

double regul_judge_usual_speedup(const struct regul_judge *judge, int rung, enum regul_estimator *source)
{
    const struct regul_behaviour *longest = main_behaviour(judge);
    *source = REGUL_ESTIMATOR_PROBE;
    double latest = regul_judge_speedup(judge, rung, source);
    if (!longest || *source != REGUL_ESTIMATOR_PROBE)
        return latest;
    if (rung == judge->ladder.rungs - 1)
        return longest->tally.median;
    double serial = regul_behaviour_speed(longest, 0, NULL);
    return serial > 0 ? regul_behaviour_speed(longest, rung, NULL) / serial : latest;
}

/* Where the speed is unknown, the region is taken to scale. */
static double slowdown_on(const struct regul_judge *judge, const struct regul_behaviour *behaviour, int rung)
{
    double speed = regul_behaviour_speed(behaviour, rung, NULL);
    return speed > 0 ? 1 / speed
                     : (double)judge->ladder.cores[behaviour->controller.rung] / judge->ladder.cores[rung];
}

static void begin(struct regul_judge *judge, enum regul_judge_step step, int rung, int64_t now_ns)
{
    const struct regul_behaviour *behaviour = judge->current;
    double slowdown = behaviour ? slowdown_on(judge, behaviour, rung) : 0;
    double expected_ns = behaviour ? behaviour->typical_ns * slowdown : 0;

    bool brief = behaviour && MIN(expected_ns, behaviour->typical_ns) < OBSERVATION_NS;
    judge->batch = (struct regul_batch){
        .enough_ns = step == REGUL_ON_TRIAL ? TRIAL_NS : OBSERVATION_NS,
        .close_at_ns = now_ns + SPARSE_OBSERVATION_NS,
        .least_calls = judge->least_calls,
        /* So many calls in one observation show at once that they have become shorter. */
        .most_calls = (int)MIN(16 + NEW_BEHAVIOUR / MAX(expected_ns, 1) * OBSERVATION_NS, INT_MAX),
        .cold = brief && rung != judge->rung && step != REGUL_RETREATING,
    };
    judge->step = step;
    judge->predicted = false;
    judge->rung = rung;
    judge->expected_ns = (int64_t)expected_ns;
    judge->overrun_ns =
        behaviour ? LEAST_OVERRUN_NS +
                        (int64_t)(2 * MAX(slowdown, 1) * MAX(behaviour->longest_ns, behaviour->typical_ns))
                  : 0;
}

void regul_judge_init(struct regul_judge *judge, int team, int cpus)
{
    *judge = (struct regul_judge){.least_calls = 1, .since_overrun = INT_MAX / 2};
    regul_ladder_init(&judge->ladder, team, cpus);
    begin(judge, REGUL_AT_HOME, top(judge), 0);
}

void regul_judge_free(struct regul_judge *judge)
{
    for (int i = 0; i < REGUL_BEHAVIOURS; i++)
        free(judge->behaviours[i]);
    free(judge->prediction);
}

void regul_judge_predicted(struct regul_judge *judge, const float *speedups, double error)
{
    int rungs = judge->ladder.rungs;
    if (!judge->prediction && !(judge->prediction = calloc(rungs + 1, sizeof *judge->prediction)))
        return;
    memcpy(judge->prediction, speedups, rungs * sizeof *speedups);
    judge->prediction[rungs] = (float)error;
    judge->predicted = true;
}

static struct regul_behaviour *allocate_behaviour(int rungs)
{
    struct regul_behaviour *behaviour =
        calloc(1, sizeof *behaviour + rungs * (sizeof *behaviour->windows + sizeof *behaviour->rungs));
    if (behaviour) {
        behaviour->windows = (struct regul_window *)(behaviour + 1);
        behaviour->rungs = (struct regul_rung *)(behaviour->windows + rungs);
    }
    return behaviour;
}

bool regul_judge_lessons(const struct regul_judge *judge, struct regul_lesson *lessons)
{
    memset(lessons, 0, REGUL_BEHAVIOURS * sizeof *lessons);
    if (!judge->current)
        return false;
    lessons[0] = regul_lesson_draw(judge->current, &judge->ladder);
    for (int i = 0, count = 1; i < REGUL_BEHAVIOURS; i++)
        if (judge->behaviours[i] && judge->behaviours[i] != judge->current)
            lessons[count++] = regul_lesson_draw(judge->behaviours[i], &judge->ladder);
    return lessons[0].unfolded_ns > 0;
}

void regul_judge_learn(struct regul_judge *judge, const struct regul_lesson *lessons,
                       const struct regul_situation *situation)
{
    for (int i = 0; i < REGUL_BEHAVIOURS; i++) {
        if (!regul_lesson_fits(&lessons[i], &judge->ladder) ||
            !(judge->behaviours[i] = allocate_behaviour(judge->ladder.rungs)))
            continue;
        regul_lesson_teach(&lessons[i], judge->behaviours[i], &judge->ladder, situation);
        regul_behaviour_decide(judge->behaviours[i], &judge->ladder, situation);
        if (!judge->current)
            judge->current = judge->behaviours[i];
    }
    begin(judge, REGUL_AT_HOME, regul_judge_home(judge), situation->now_ns);
}

static double ratio(double a, double b)
{
    return MAX(a / b, b / a);
}

static double distance(const struct regul_judge *judge, const struct regul_behaviour *behaviour,
                       double call_ns)
{
    return ratio(call_ns, behaviour->typical_ns * slowdown_on(judge, behaviour, judge->rung));
}

/* Where behaviours last only a call or two, the last call says nothing of the next. Longer observations then
 * average over the pattern. */
static void note_switch(struct regul_judge *judge)
{
    judge->restlessness = judge->stay < 2 ? judge->restlessness + 2 : MAX(judge->restlessness - 2, 0);
    judge->stay = 0;
    if (judge->restlessness >= 6) {
        judge->least_calls = MIN(4 * judge->least_calls, MOST_LEAST_CALLS);
        judge->restlessness = 0;
    }
}

/* Makes current the behaviour that such calls belong to, starting one if none fits. */
static void recognise(struct regul_judge *judge, double call_ns, const struct regul_situation *situation)
{
    struct regul_behaviour *nearest = NULL, **spare = &judge->behaviours[0];
    for (int i = 0; i < REGUL_BEHAVIOURS; i++) {
        struct regul_behaviour *behaviour = judge->behaviours[i];
        if (behaviour && distance(judge, behaviour, call_ns) <
                             (nearest ? distance(judge, nearest, call_ns) : NEW_BEHAVIOUR))
            nearest = behaviour;
        if (*spare && (!behaviour || behaviour->used_at_ns < (*spare)->used_at_ns))
            spare = &judge->behaviours[i];
    }
    if (!nearest && (*spare || (*spare = allocate_behaviour(judge->ladder.rungs)))) {
        /* Longer calls start unfolded, as the program would have run them. */
        bool longer = judge->current && call_ns > judge->current->typical_ns;
        bool unfold = longer && situation->policy.limit <= 0 && !situation->crowded;
        int rung = unfold ? top(judge) : judge->rung;
        nearest = *spare;
        regul_behaviour_reset(nearest, &judge->ladder, rung,
                              call_ns * judge->ladder.cores[judge->rung] / judge->ladder.cores[rung],
                              situation);
        judge->current = NULL;
    }
    if (nearest && nearest != judge->current) {
        note_switch(judge);
        nearest->last_ns = 0;
        nearest->observations = 0;
        nearest->used_at_ns = situation->now_ns;
        judge->current = nearest;
    }
}

static void conclude_trial(struct regul_judge *judge, double call_ns, const struct regul_situation *situation)
{
    const struct regul_batch *batch = &judge->batch;
    double at_home_ns = judge->before_ns * (batch->calls + (batch->warm_up_ns > 0));
    situation->budget->credit_ns -= MAX((double)(batch->busy_ns + batch->warm_up_ns) - at_home_ns, 0);
    judge->trial_ns = call_ns;
    judge->current->last_ns = 0;
    judge->current->observations = 0;
    begin(judge, REGUL_AFTER_TRIAL, regul_judge_home(judge), situation->now_ns);
}

/* If the unfolded calls after an overrun are as short as ever, folding was to blame and not the input. */
static void conclude_retreat(struct regul_judge *judge, double call_ns,
                             const struct regul_situation *situation)
{
    struct regul_behaviour *before = judge->current;
    recognise(judge, call_ns, situation);
    if (judge->current == before || call_ns < (double)LEAST_OVERRUN_NS / NEW_BEHAVIOUR) {
        if (judge->since_overrun < 8)
            regul_behaviour_rest(before, &judge->ladder, situation->now_ns);
        judge->since_overrun = 0;
    }
    begin(judge, REGUL_AT_HOME, regul_judge_home(judge), situation->now_ns);
}

/* Returns whether the observation belongs to the current behaviour, on its home rung. */
static bool classify(struct regul_judge *judge, double call_ns, const struct regul_situation *situation)
{
    const struct regul_behaviour *behaviour = judge->current;
    bool off = !behaviour || ratio(call_ns, behaviour->typical_ns) >= NEW_BEHAVIOUR;
    judge->doubt = off && behaviour && call_ns > behaviour->typical_ns && !judge->doubt;
    if (off && !judge->doubt)
        recognise(judge, call_ns, situation);
    return judge->current && !judge->doubt && judge->rung == regul_judge_home(judge);
}

static void conclude_at_home(struct regul_judge *judge, double call_ns,
                             const struct regul_situation *situation)
{
    const struct regul_ladder *ladder = &judge->ladder;
    if (judge->step == REGUL_AFTER_TRIAL) {
        situation->budget->credit_ns -= MAX((double)judge->batch.warm_up_ns - call_ns, 0);
        if (ratio(call_ns, judge->before_ns) < NEW_BEHAVIOUR)
            regul_behaviour_tried(judge->current, ladder, judge->trial_rung, (judge->before_ns + call_ns) / 2,
                                  judge->trial_ns, situation);
    }
    int trial = -1;
    if (classify(judge, call_ns, situation)) {
        struct regul_behaviour *behaviour = judge->current;
        behaviour->longest_ns = MAX((float)judge->batch.longest_ns, behaviour->longest_ns * 0.75F);
        behaviour->tally.busy_ns += (double)judge->batch.busy_ns;
        regul_behaviour_observe(behaviour, ladder, call_ns, situation);
        if (judge->predicted)
            regul_behaviour_predicted(behaviour, ladder, judge->prediction, judge->prediction[ladder->rungs]);
        if (situation->may_try)
            regul_behaviour_decide(behaviour, ladder, situation);
        /* A trial follows one more observation now and then, so as not to keep step with a pattern. */
        if (behaviour->observations > 2 || (situation->now_ns >> 10) % 4 != 0)
            trial = regul_behaviour_next_trial(behaviour, ladder, MAX(call_ns * judge->least_calls, TRIAL_NS),
                                               situation);
    }
    if (++judge->stay % STEADY_STAY == 0)
        judge->least_calls = MAX(judge->least_calls / 2, 1);
    judge->since_overrun = MIN(judge->since_overrun + 1, INT_MAX / 2);
    judge->before_ns = call_ns;
    judge->trial_rung = trial;
    begin(judge, trial < 0 ? REGUL_AT_HOME : REGUL_ON_TRIAL, trial < 0 ? regul_judge_home(judge) : trial,
          situation->now_ns);
}

void regul_judge_conclude(struct regul_judge *judge, const struct regul_situation *situation, bool overran)
{
    struct regul_batch *batch = &judge->batch;
    if (batch->calls == 0) { /* the cold call overran */
        batch->busy_ns = batch->warm_up_ns;
        batch->warm_up_ns = 0;
        batch->calls = 1;
    }
    double call_ns = MAX((double)batch->busy_ns / batch->calls, 1);
    if (judge->step == REGUL_ON_TRIAL)
        conclude_trial(judge, call_ns, situation);
    else if (overran && judge->current && !judge->current->yielded)
        begin(judge, REGUL_RETREATING, top(judge), situation->now_ns);
    else if (judge->step == REGUL_RETREATING)
        conclude_retreat(judge, call_ns, situation);
    else
        conclude_at_home(judge, call_ns, situation);
}
