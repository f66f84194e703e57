#include "ompt_tool/control/pacing.h"

#include "libregul/store/decision_cache.h"
#include "libregul/base/util.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/savings.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/process.h"

/* Among programs that no daemon orders, one more thread gets only this part of a core. */
#define PART_OF_A_SHARED_CORE (1.0 / 3)
#define SOUND_TRIALS 3
#define STRIKES_THAT_END_CARRY 4 /* hundreds of calls then pass between two tries */
#define SLOWER 1.04
#define MOST_UNLENT_NS (40 * REGUL_MS)
#define FUTILE_NS REGUL_SECOND

static double unfolded_speed(const struct region *region)
{
    const struct regul_judge *judge = &region->judge;
    return judge->current ? regul_behaviour_speed(judge->current, judge->ladder.rungs - 1, NULL) : 0;
}

/* Keeps the time lost to others within --max-slowdown. Once it is used up, a margin has to build up again. */
static bool may_slow_down(struct team *team, const struct region *region, int64_t now_ns)
{
    double percent = process.settings.max_slowdown_percent;
    if (percent < 0)
        percent = process.daemon_max_slowdown_percent;
    if (percent < 0)
        return true;
    double next_loss_ns = (double)MAX(region->judge.expected_ns, REGUL_MS) / 2;
    double left_ns =
        percent / 100 * (double)(now_ns - team->budget.began_ns - team->lost_ns) - (double)team->lost_ns;
    team->over_slowdown = left_ns < (team->over_slowdown ? 2 * next_loss_ns + percent * 1e6 : next_loss_ns);
    return !team->over_slowdown;
}

/* A region that alternates quickly with one that needs its cores would slow down without ever lending
 * them. */
static void count_losses(struct team *team, const struct region *region, int64_t now_ns)
{
    const struct regul_judge *judge = &region->judge;
    if (!region->low_gain || judge->step == REGUL_ON_TRIAL)
        return;
    team->lost_ns += (int64_t)((double)judge->batch.busy_ns * (1 - 1 / MAX(unfolded_speed(region), 1)));
    team->unlent_ns = team->lending.claimed < region->full_cores ? 0 : team->unlent_ns + judge->batch.busy_ns;
    if (team->unlent_ns > MOST_UNLENT_NS) {
        team->futile_until_ns = now_ns + FUTILE_NS;
        team->unlent_ns = 0;
    }
}

static double core_limit(const struct region *region)
{
    double quota = process.machine.quota, granted = process.granted_cores;
    double limit = quota > 0 && granted > 0 ? MIN(quota, granted) : MAX(quota, granted);
    return limit < region->full_cores ? limit : 0;
}

/* The reason that leaves the controller no say, or REGUL_WHY_UNJUDGED. */
static enum regul_reason fixed_reason(const struct team *team, const struct region *region)
{
    const struct regul_settings *settings = &process.settings;
    struct compatibility compatibility = compatibility_check(team, region);
    bool carries = !compatibility.no_carry && region->strikes < STRIKES_THAT_END_CARRY;
    if (region->exempt || process.disabled)
        return REGUL_WHY_EXEMPT;
    if (region->request == 1 ||
        (team->call.region == region && team->call.way == REGUL_WAY_PARALLEL && team->call.size == 1))
        return REGUL_WHY_ONE_THREAD;
    if (settings->observe)
        return REGUL_WHY_OBSERVED;
    if (!settings->shrink && !carries && compatibility.no_turns)
        return compatibility.no_turns;
    if (settings->cores || process.shuffle_seed)
        return REGUL_WHY_PINNED;
    return plan_exceeds_allotment(region) ? REGUL_WHY_LIMIT : REGUL_WHY_UNJUDGED;
}

static enum regul_reason judged_reason(const struct region *region, const struct regul_situation *situation,
                                       bool held_back)
{
    const struct regul_judge *judge = &region->judge;
    int home = regul_judge_home(judge), cores = judge->ladder.cores[home];
    double speedup = regul_judge_speedup(judge, home, NULL), speed = unfolded_speed(region);
    if (home == judge->ladder.rungs - 1) {
        if (speedup > 0 && cores == 1)
            return REGUL_WHY_ONE_CORE;
        if (speedup < 1 || region->ledger->speedup < 1) /* unknown, or not yet proof enough to fold */
            return REGUL_WHY_UNJUDGED;
        return held_back && (speedup - 1) / (cores - 1) < situation->policy.min_gain ? REGUL_WHY_MAX_SLOWDOWN
                                                                                     : REGUL_WHY_SCALES;
    }
    if (judge->current && judge->current->yielded)
        return REGUL_WHY_CROWD;
    if (speed > 0 && speed <= SLOWER)
        return REGUL_WHY_FASTER;
    if (situation->policy.limit > 0 && cores <= situation->policy.limit)
        return REGUL_WHY_LIMIT;
    return situation->policy.waiting || held_back ? REGUL_WHY_LOW_GAIN : REGUL_WHY_FASTER;
}

/* The daemon learns from this whether a job disturbs the region. */
static void compare_with_alone(struct region *region)
{
    const struct regul_behaviour *behaviour = region->judge.current;
    if (!behaviour)
        return;
    bool same = region->alone_behaviour == behaviour && region->alone_rung == behaviour->controller.rung;
    if (process.jobs_running == 0) {
        region->alone_ns = behaviour->typical_ns;
        region->alone_behaviour = behaviour;
        region->alone_rung = behaviour->controller.rung;
    }
    region->slowdown = same && process.jobs_running > 0 ? behaviour->typical_ns / region->alone_ns : 0;
}

bool pacing_may_fold(const struct team *team, const struct region *region)
{
    return fixed_reason(team, region) == REGUL_WHY_UNJUDGED && !region->beyond_limit;
}

/* Held back says that somebody waits, and that --max-slowdown forbids giving way. */
static struct regul_situation look_around(struct team *team, const struct region *region, int64_t now_ns,
                                          bool *held_back)
{
    bool crowded = process.crowded && !team->runtime->spins;
    bool queued = !team->runtime->spins && process.waiting > 0 && now_ns >= team->futile_until_ns;
    regul_budget_fund(&team->budget, queued, team->call.began_ns ? team->call.began_ns : now_ns, now_ns);
    *held_back = (crowded || queued) && !may_slow_down(team, region, now_ns);
    double min_gain = process.settings.min_gain * (queued || !crowded ? 1 : PART_OF_A_SHARED_CORE);
    return (struct regul_situation){
        .policy = {min_gain, (crowded || queued) && !*held_back, core_limit(region)},
        .estimator = process.settings.estimator,
        .crowded = crowded,
        .bound = team->pins.bound,
        .free_cores = MAX(process.free_cores, 1),
        .barriers = region->barriers,
        .may_try = true,
        .fork_ns = process.fork_ns,
        .now_ns = now_ns,
        .budget = &team->budget,
    };
}

/* Returns 0 for a region that is not remembered. The caller holds the process's lock. */
static uint64_t recall_key(const struct region *region)
{
    const struct regul_settings *settings = &process.settings;
    if (settings->forget || !region->identity || region->request == 1 ||
        settings->estimator == REGUL_ESTIMATOR_MODEL)
        return 0;
    return regul_recall_key(region->identity, region->ledger->offset, region->request, process.machine.cpus,
                            region->recalled_folding);
}

void pacing_recall(struct team *team, struct region *region)
{
    const char *no_carry = compatibility_check(team, region).no_carry;
    region->recalled = true;
    region->recalled_folding =
        process.settings.shrink ? -1 : (int)(no_carry ? REGUL_FOLD_TURNS : process.settings.fold);
    if (no_carry && region->request > 1 && !process.settings.shrink)
        compatibility_report(region, no_carry);
    region->ledger->reason = fixed_reason(team, region);
    if (!pacing_may_fold(team, region))
        return;
    struct caller_state caller = caller_save();
    struct regul_lesson lessons[REGUL_BEHAVIOURS];
    pthread_mutex_lock(&process.lock);
    uint64_t key = recall_key(region);
    bool known = key && regul_recall_load(key, lessons);
    pthread_mutex_unlock(&process.lock);
    if (known) {
        bool held_back;
        struct regul_situation situation = look_around(team, region, regul_now_ns(), &held_back);
        regul_judge_learn(&region->judge, lessons, &situation);
    }
    caller_restore(caller);
}

static void remember(const struct region *region)
{
    struct regul_lesson lessons[REGUL_BEHAVIOURS];
    if (core_limit(region) > 0 || !regul_judge_lessons(&region->judge, lessons))
        return;
    pthread_mutex_lock(&process.lock);
    uint64_t key = recall_key(region);
    if (key)
        regul_recall_store(key, lessons);
    pthread_mutex_unlock(&process.lock);
}

static void report_speedup(struct region *region)
{
    const struct regul_judge *judge = &region->judge;
    const struct regul_tally *tally = regul_judge_main_tally(judge);
    enum regul_estimator source;
    double speedup = regul_judge_usual_speedup(judge, judge->ladder.rungs - 1, &source);
    if (speedup <= 0)
        return;
    region->ledger->speedup = (float)speedup;
    region->ledger->estimator = source;
    region->ledger->rough = source == REGUL_ESTIMATOR_PROBE && judge->ladder.rungs > 1 &&
                            (!tally || tally->trials < SOUND_TRIALS);
}

/* The choice may be newer than the last call, whose way is in the ledger. */
static void report_choice(const struct region *region)
{
    struct regul_ledger_region *ledger = region->ledger;
    int rung = regul_judge_home(&region->judge);
    ledger->cores = region->judge.ladder.cores[rung];
    if (rung == region->judge.ladder.rungs - 1)
        ledger->way = REGUL_WAY_PARALLEL;
    else if (ledger->way == REGUL_WAY_PARALLEL && process.settings.shrink)
        ledger->way = REGUL_WAY_SHRINK;
    else if (ledger->way == REGUL_WAY_PARALLEL)
        ledger->way = ledger->calls[REGUL_WAY_CARRY] > ledger->calls[REGUL_WAY_TURNS] ? REGUL_WAY_CARRY
                                                                                      : REGUL_WAY_TURNS;
}

void pacing_conclude(struct team *team, struct region *region, bool ready, bool overran, int64_t now_ns)
{
    struct regul_judge *judge = &region->judge;
    bool held_back;
    struct regul_situation situation = look_around(team, region, now_ns, &held_back);
    situation.may_try = pacing_may_fold(team, region);
    if (ready) {
        enum regul_judge_step step = judge->step;
        count_losses(team, region, now_ns);
        savings_conclude(team, region, &situation, overran);
        compare_with_alone(region);
        if (step == REGUL_AFTER_TRIAL)
            remember(region);
        region->sample_due =
            step != REGUL_ON_TRIAL && judge->step != REGUL_ON_TRIAL &&
            (region->observations < 2 * REGUL_WINDOW || region->observations % 4 == 0 ||
             judge->expected_ns > REGUL_MS || (judge->current && judge->current->predictions < REGUL_WINDOW));
    }
    region->observations++;
    if (team->call.stretches && team->call.stretches != region)
        return; /* what its stretches have reported stands */

    struct regul_ledger_region *ledger = region->ledger;
    report_speedup(region);
    ledger->reason =
        situation.may_try ? judged_reason(region, &situation, held_back) : fixed_reason(team, region);
    if (situation.may_try && ledger->reason <= REGUL_WHY_FASTER && regul_judge_is_mixed(judge))
        ledger->reason = REGUL_WHY_MIXED;
    if (situation.may_try)
        report_choice(region);
    region->low_gain = ledger->reason == REGUL_WHY_LOW_GAIN;
    claims_describe(team, region, now_ns);
}
