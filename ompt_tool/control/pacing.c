#include "ompt_tool/control/pacing.h"

#include "libregul/base/util.h"
#include "libregul/store/decision_cache.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/control/savings.h"

/* Among programs that no daemon orders, one more thread gets only this part of a core. */
#define PART_OF_A_SHARED_CORE (1.0 / 3)
#define SOUND_TRIALS 3
#define STRIKES_THAT_END_CARRY 4 /* hundreds of calls then pass between two tries */
#define SLOWER 1.04
#define MOST_UNLENT_NS (40 * REGUL_MS)
#define FUTILE_NS REGUL_SECOND

static double unfolded_speed(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    return tuner->current ? regul_workload_speed(tuner->current, tuner->candidates.levels - 1, NULL) : 0;
}

/* Keeps the time lost to others within --max-slowdown. Once it is used up, a margin has to build up again. */
static bool may_slow_down(struct team *team, const struct region *region, int64_t now_ns)
{
    double percent = process.settings.max_slowdown_percent;
    if (percent < 0)
        percent = process.daemon_max_slowdown_percent;
    if (percent < 0)
        return true;
    double next_loss_ns = (double)MAX(region->tuner.expected_ns, REGUL_MS) / 2;
    double left_ns =
        percent / 100 * (double)(now_ns - team->budget.began_ns - team->lost_ns) - (double)team->lost_ns;
    team->over_slowdown = left_ns < (team->over_slowdown ? 2 * next_loss_ns + percent * 1e6 : next_loss_ns);
    return !team->over_slowdown;
}

/* A region that alternates quickly with one that needs its cores would slow down without ever lending
 * them. */
static void count_losses(struct team *team, const struct region *region, int64_t now_ns)
{
    const struct regul_tuner *tuner = &region->tuner;
    if (!region->low_gain || tuner->step == REGUL_ON_TRIAL)
        return;
    team->lost_ns += (int64_t)((double)tuner->batch.busy_ns * (1 - 1 / MAX(unfolded_speed(region), 1)));
    team->unlent_ns = team->lending.claimed < region->full_cores ? 0 : team->unlent_ns + tuner->batch.busy_ns;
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

/* The reason that leaves the controller no say, or REGUL_WHY_UNDECIDED. */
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
    return plan_exceeds_allotment(region) ? REGUL_WHY_LIMIT : REGUL_WHY_UNDECIDED;
}

static enum regul_reason tuned_reason(const struct region *region, const struct regul_policy_inputs *inputs,
                                      bool held_back)
{
    const struct regul_tuner *tuner = &region->tuner;
    int home = regul_tuner_current_level(tuner), cores = tuner->candidates.cores[home];
    double speedup = regul_tuner_speedup(tuner, home, NULL), speed = unfolded_speed(region);
    if (home == tuner->candidates.levels - 1) {
        if (speedup > 0 && cores == 1)
            return REGUL_WHY_ONE_CORE;
        if (speedup < 1 || region->stats->speedup < 1) /* unknown, or not yet proof enough to fold */
            return REGUL_WHY_UNDECIDED;
        return held_back && (speedup - 1) / (cores - 1) < inputs->policy.min_gain ? REGUL_WHY_MAX_SLOWDOWN
                                                                                  : REGUL_WHY_SCALES;
    }
    if (tuner->current && tuner->current->yielded)
        return REGUL_WHY_CONTENTION;
    if (speed > 0 && speed <= SLOWER)
        return REGUL_WHY_FASTER;
    if (inputs->policy.limit > 0 && cores <= inputs->policy.limit)
        return REGUL_WHY_LIMIT;
    return inputs->policy.waiting || held_back ? REGUL_WHY_LOW_GAIN : REGUL_WHY_FASTER;
}

/* The daemon learns from this whether a job disturbs the region. */
static void compare_with_alone(struct region *region)
{
    const struct regul_workload_class *workload = region->tuner.current;
    if (!workload)
        return;
    bool same = region->alone_workload == workload && region->alone_level == workload->controller.level;
    if (process.jobs_running == 0) {
        region->alone_ns = workload->typical_ns;
        region->alone_workload = workload;
        region->alone_level = workload->controller.level;
    }
    region->slowdown = same && process.jobs_running > 0 ? workload->typical_ns / region->alone_ns : 0;
}

bool pacing_may_fold(const struct team *team, const struct region *region)
{
    return fixed_reason(team, region) == REGUL_WHY_UNDECIDED && !region->beyond_limit;
}

/* Held back says that somebody waits, and that --max-slowdown forbids giving way. */
static struct regul_policy_inputs look_around(struct team *team, const struct region *region, int64_t now_ns,
                                              bool *held_back)
{
    bool contended = process.contended && !team->runtime->spins;
    bool queued = !team->runtime->spins && process.waiting > 0 && now_ns >= team->futile_until_ns;
    regul_budget_fund(&team->budget, queued, team->call.began_ns ? team->call.began_ns : now_ns, now_ns);
    *held_back = (contended || queued) && !may_slow_down(team, region, now_ns);
    double min_gain = process.settings.min_gain * (queued || !contended ? 1 : PART_OF_A_SHARED_CORE);
    return (struct regul_policy_inputs){
        .policy = {min_gain, (contended || queued) && !*held_back, core_limit(region)},
        .estimator = process.settings.estimator,
        .contended = contended,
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
static uint64_t cache_key(const struct region *region)
{
    const struct regul_settings *settings = &process.settings;
    if (settings->forget || !region->identity || region->request == 1 ||
        settings->estimator == REGUL_ESTIMATOR_MODEL)
        return 0;
    return regul_decision_cache_key(region->identity, region->stats->offset, region->request,
                                    process.machine.cpus, region->cached_folding);
}

void pacing_load_cached(struct team *team, struct region *region)
{
    const char *no_carry = compatibility_check(team, region).no_carry;
    region->cache_read = true;
    region->cached_folding =
        process.settings.shrink ? -1 : (int)(no_carry ? REGUL_FOLD_TURNS : process.settings.fold);
    if (no_carry && region->request > 1 && !process.settings.shrink)
        compatibility_report(region, no_carry);
    region->stats->reason = fixed_reason(team, region);
    if (!pacing_may_fold(team, region))
        return;
    struct caller_state caller = caller_save();
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
    pthread_mutex_lock(&process.lock);
    uint64_t key = cache_key(region);
    bool known = key && regul_decision_cache_load(key, summaries);
    pthread_mutex_unlock(&process.lock);
    if (known) {
        bool held_back;
        struct regul_policy_inputs inputs = look_around(team, region, regul_now_ns(), &held_back);
        regul_tuner_restore(&region->tuner, summaries, &inputs);
    }
    caller_restore(caller);
}

static void remember(const struct region *region)
{
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
    if (core_limit(region) > 0 || !regul_tuner_summarize(&region->tuner, summaries))
        return;
    pthread_mutex_lock(&process.lock);
    uint64_t key = cache_key(region);
    if (key)
        regul_decision_cache_store(key, summaries);
    pthread_mutex_unlock(&process.lock);
}

static void report_speedup(struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    const struct regul_tally *tally = regul_tuner_main_tally(tuner);
    enum regul_estimator source;
    double speedup = regul_tuner_usual_speedup(tuner, tuner->candidates.levels - 1, &source);
    if (speedup <= 0)
        return;
    region->stats->speedup = (float)speedup;
    region->stats->estimator = source;
    region->stats->rough = source == REGUL_ESTIMATOR_PROBE && tuner->candidates.levels > 1 &&
                           (!tally || tally->trials < SOUND_TRIALS);
}

/* The choice may be newer than the last call, whose way is in the ledger. */
static void report_choice(const struct region *region)
{
    struct regul_region_stats *stats = region->stats;
    int level = regul_tuner_current_level(&region->tuner);
    stats->cores = region->tuner.candidates.cores[level];
    if (level == region->tuner.candidates.levels - 1)
        stats->way = REGUL_WAY_PARALLEL;
    else if (stats->way == REGUL_WAY_PARALLEL && process.settings.shrink)
        stats->way = REGUL_WAY_SHRINK;
    else if (stats->way == REGUL_WAY_PARALLEL)
        stats->way =
            stats->calls[REGUL_WAY_CARRY] > stats->calls[REGUL_WAY_TURNS] ? REGUL_WAY_CARRY : REGUL_WAY_TURNS;
}

void pacing_conclude(struct team *team, struct region *region, bool ready, bool overran, int64_t now_ns)
{
    struct regul_tuner *tuner = &region->tuner;
    bool held_back;
    struct regul_policy_inputs inputs = look_around(team, region, now_ns, &held_back);
    inputs.may_try = pacing_may_fold(team, region);
    if (ready) {
        enum regul_tuner_step step = tuner->step;
        count_losses(team, region, now_ns);
        savings_conclude(team, region, &inputs, overran);
        compare_with_alone(region);
        if (step == REGUL_AFTER_TRIAL)
            remember(region);
        region->sample_due =
            step != REGUL_ON_TRIAL && tuner->step != REGUL_ON_TRIAL &&
            (region->observations < 2 * REGUL_WINDOW || region->observations % 4 == 0 ||
             tuner->expected_ns > REGUL_MS || (tuner->current && tuner->current->predictions < REGUL_WINDOW));
    }
    region->observations++;
    if (team->call.intervals && team->call.intervals != region)
        return; /* what its stretches have reported stands */

    struct regul_region_stats *stats = region->stats;
    report_speedup(region);
    stats->reason = inputs.may_try ? tuned_reason(region, &inputs, held_back) : fixed_reason(team, region);
    if (inputs.may_try && stats->reason <= REGUL_WHY_FASTER && regul_tuner_is_mixed(tuner))
        stats->reason = REGUL_WHY_MIXED;
    if (inputs.may_try)
        report_choice(region);
    region->low_gain = stats->reason == REGUL_WHY_LOW_GAIN;
    claims_describe(team, region, now_ns);
}
