#include "ompt_tool/control/tuning.h"

#include "libregul/base/util.h"
#include "libregul/policy/savings.h"
#include "libregul/store/decision_cache.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/prediction.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/process/system_calls.h"

/* Among competing programs with no daemon, one more thread gets only this part of a core. */
#define PART_OF_A_SHARED_CORE (1.0 / 3)
#define FAILURES_THAT_END_CARRY 4 /* hundreds of calls then pass between two tries */
#define SLOWER 1.04               /* a smaller ratio of times counts as no slower */
#define MAX_UNLENT_NS (40 * REGUL_MS)
#define FUTILE_NS REGUL_SECOND

static double unfolded_speed(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    return tuner->current ? regul_workload_speed(tuner->current, tuner->candidates.levels - 1, NULL) : 0;
}

/* Keeps the time lost for the sake of others within --max-slowdown. Once that limit is reached, a margin has
 * to build up before the program gives way again. */
static bool may_slow_down(struct allowance *allowance, const struct region *region, int64_t now_ns)
{
    double percent = process.settings.max_slowdown_percent;
    if (percent < 0)
        percent = daemon_offer.max_slowdown_percent;
    if (percent < 0)
        return true;
    double next_loss_ns = (double)MAX(region->tuner.expected_ns, REGUL_MS) / 2;
    double left_ns = percent / 100 * (double)(now_ns - allowance->trials.began_ns - allowance->lost_ns) -
                     (double)allowance->lost_ns;
    allowance->over_slowdown =
        left_ns < (allowance->over_slowdown ? 2 * next_loss_ns + percent * 1e6 : next_loss_ns);
    return !allowance->over_slowdown;
}

/* Also notices when folding lends nothing, as for a region that alternates quickly with one that needs its
 * cores. */
static void count_losses(struct regulator *regulator, const struct region *region, int64_t now_ns)
{
    const struct regul_tuner *tuner = &region->tuner;
    struct allowance *allowance = &regulator->allowance;
    if (!region->low_gain || tuner->step == REGUL_ON_TRIAL)
        return;
    allowance->lost_ns += (int64_t)((double)tuner->batch.busy_ns * (1 - 1 / MAX(unfolded_speed(region), 1)));
    allowance->unlent_ns = regulator->claim.lending.claimed < region->full_cores
                               ? 0
                               : allowance->unlent_ns + tuner->batch.busy_ns;
    if (allowance->unlent_ns > MAX_UNLENT_NS) {
        allowance->futile_until_ns = now_ns + FUTILE_NS;
        allowance->unlent_ns = 0;
    }
}

static double core_limit(const struct region *region)
{
    double quota = process_machine.quota, granted = daemon_offer.granted_cores;
    double limit = quota > 0 && granted > 0 ? MIN(quota, granted) : MAX(quota, granted);
    return limit < region->full_cores ? limit : 0;
}

/* The reason why the tuner may not choose the region's cores, or REGUL_WHY_UNDECIDED. */
static enum regul_reason fixed_reason(const struct regulator *regulator, const struct region *region)
{
    const struct regul_settings *settings = &process.settings;
    const struct team *team = &regulator->team;
    struct compatibility compatibility = compatibility_check(team, region);
    bool carries = !compatibility.no_carry && region->carry_failures < FAILURES_THAT_END_CARRY;
    if (region->exempt || system_state.disabled)
        return REGUL_WHY_EXEMPT;
    if (region->request == 1 ||
        (regulator->current.region == region && team->call.way == REGUL_WAY_PARALLEL && team->call.size == 1))
        return REGUL_WHY_ONE_THREAD;
    if (settings->observe)
        return REGUL_WHY_OBSERVED;
    if (!settings->shrink && !carries && compatibility.no_turns)
        return compatibility.no_turns;
    if (settings->cores || process.shuffle_seed)
        return REGUL_WHY_PINNED;
    return plan_exceeds_allotment(region) ? REGUL_WHY_LIMIT : REGUL_WHY_UNDECIDED;
}

static enum regul_reason current_workload_reason(const struct region *region,
                                                 const struct regul_policy_inputs *inputs, bool held_back)
{
    const struct regul_tuner *tuner = &region->tuner;
    int level = regul_tuner_current_level(tuner), cores = tuner->candidates.cores[level];
    double speedup = regul_tuner_speedup(tuner, level, NULL), speed = unfolded_speed(region);
    if (level == tuner->candidates.levels - 1) {
        if (speedup > 0 && cores == 1)
            return REGUL_WHY_ONE_CORE;
        if (speedup < 1 || region->stats->speedup < 1) /* unknown, or too uncertain to fold */
            return REGUL_WHY_UNDECIDED;
        return held_back && (speedup - 1) / (cores - 1) < inputs->policy.min_gain ? REGUL_WHY_MAX_SLOWDOWN
                                                                                  : REGUL_WHY_SCALES;
    }
    if (tuner->current && tuner->current->folded_for_contention)
        return REGUL_WHY_CONTENTION;
    if (speed > 0 && speed <= SLOWER)
        return REGUL_WHY_FASTER;
    if (inputs->policy.limit > 0 && cores <= inputs->policy.limit)
        return REGUL_WHY_LIMIT;
    return inputs->policy.waiting || held_back ? REGUL_WHY_LOW_GAIN : REGUL_WHY_FASTER;
}

static enum regul_reason tuned_reason(const struct region *region, const struct regul_policy_inputs *inputs,
                                      bool held_back)
{
    enum regul_reason reason = current_workload_reason(region, inputs, held_back);
    bool by_speed = reason == REGUL_WHY_UNDECIDED || reason == REGUL_WHY_SCALES || reason == REGUL_WHY_FASTER;
    return by_speed && regul_tuner_is_mixed(&region->tuner) ? REGUL_WHY_MIXED : reason;
}

/* The second region is either the first or its intervals. A limit on the cores holds for both. */
static void set_reason(struct region *whole, struct region *region, enum regul_reason reason)
{
    region->low_gain = reason == REGUL_WHY_LOW_GAIN;
    whole->limited = reason == REGUL_WHY_LIMIT;
    if (whole->intervals)
        whole->intervals->limited = whole->limited;
    region->stats->reason = reason;
}

/* The daemon learns from this whether a job disturbs the region. */
static void compare_with_alone(struct region *region)
{
    const struct regul_workload_class *workload = region->tuner.current;
    if (!workload)
        return;
    bool same = region->alone_workload == workload && region->alone_level == workload->controller.level;
    if (daemon_offer.jobs_running == 0) {
        region->alone_ns = workload->typical_ns;
        region->alone_workload = workload;
        region->alone_level = workload->controller.level;
    }
    region->slowdown = same && daemon_offer.jobs_running > 0 ? workload->typical_ns / region->alone_ns : 0;
}

bool tuning_may_fold(const struct regulator *regulator, const struct region *region)
{
    return fixed_reason(regulator, region) == REGUL_WHY_UNDECIDED && !region->beyond_limit;
}

/* held_back says that somebody waits for a core, and that --max-slowdown forbids giving one up. */
static struct regul_policy_inputs gather_inputs(struct regulator *regulator, const struct region *region,
                                                int64_t now_ns, bool *held_back)
{
    const struct team *team = &regulator->team;
    struct allowance *allowance = &regulator->allowance;
    int64_t began_ns = regulator->current.began_ns;
    bool contended = system_state.contended && !team->runtime->spins;
    bool queued = !team->runtime->spins && daemon_offer.waiting > 0 && now_ns >= allowance->futile_until_ns;
    regul_budget_fund(&allowance->trials, queued, began_ns ? began_ns : now_ns, now_ns);
    *held_back = (contended || queued) && !may_slow_down(allowance, region, now_ns);
    double min_gain = process.settings.min_gain * (queued || !contended ? 1 : PART_OF_A_SHARED_CORE);
    return (struct regul_policy_inputs){
        .policy = {min_gain, (contended || queued) && !*held_back, core_limit(region)},
        .estimator = process.settings.estimator,
        .contended = contended,
        .bound = team->pins.bound,
        .free_cores = MAX(system_state.free_cores, 1),
        .barriers = region->barriers,
        .may_try = true,
        .fork_ns = process.fork_ns,
        .now_ns = now_ns,
        .budget = &allowance->trials,
    };
}

/* Returns 0 for a region that is not cached. The caller holds process_lock. */
static uint64_t cache_key(const struct region *region)
{
    const struct regul_settings *settings = &process.settings;
    if (settings->forget || !region->identity || region->request == 1 ||
        settings->estimator == REGUL_ESTIMATOR_MODEL)
        return 0;
    return regul_decision_cache_key(region->identity, region->stats->offset, region->request,
                                    process_machine.cpus, region->cached_folding);
}

void tuning_load_cached(struct regulator *regulator, struct region *region)
{
    const char *no_carry = compatibility_check(&regulator->team, region).no_carry;
    region->cache_read = true;
    region->cached_folding =
        process.settings.shrink ? -1 : (int)(no_carry ? REGUL_FOLD_TURNS : process.settings.fold);
    if (no_carry && region->request > 1 && !process.settings.shrink)
        compatibility_report(region, no_carry);
    set_reason(region, region, fixed_reason(regulator, region));
    if (!tuning_may_fold(regulator, region))
        return;
    SYSTEM_CALLS_OR_RETURN();
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
    pthread_mutex_lock(&process_lock);
    uint64_t key = cache_key(region);
    bool known = key && regul_decision_cache_load(key, summaries);
    pthread_mutex_unlock(&process_lock);
    if (known) {
        bool held_back;
        struct regul_policy_inputs inputs = gather_inputs(regulator, region, regul_now_ns(), &held_back);
        regul_tuner_restore(&region->tuner, summaries, &inputs);
    }
}

/* Whether the call was tuned in barrier intervals, which have then counted and reported it. */
static bool is_split(const struct regulator *regulator, const struct region *region)
{
    return regulator->current.intervals && !region->is_interval;
}

static void store_cached(const struct region *region)
{
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
    if (core_limit(region) > 0 || !regul_tuner_summarize(&region->tuner, summaries))
        return;
    pthread_mutex_lock(&process_lock);
    uint64_t key = cache_key(region);
    if (key)
        regul_decision_cache_store(key, summaries);
    pthread_mutex_unlock(&process_lock);
}

static void conclude_observation(struct regulator *regulator, struct region *region,
                                 const struct regul_policy_inputs *inputs, bool overran)
{
    struct regul_tuner *tuner = &region->tuner;
    const struct regul_tuner before = *tuner;
    count_losses(regulator, region, inputs->now_ns);
    regul_tuner_conclude(tuner, inputs, overran);
    if (!is_split(regulator, region)) {
        bool folded = before.level < before.candidates.levels - 1 &&
                      (region->is_interval || regulator->team.call.way != REGUL_WAY_PARALLEL);
        regul_savings_count(
            &region->stats->savings,
            &(struct regul_observation){&before, tuner, inputs, folded, overran, region->is_interval});
    }
    compare_with_alone(region);
    if (before.step == REGUL_AFTER_TRIAL)
        store_cached(region);
    region->sample_due =
        before.step != REGUL_ON_TRIAL && tuner->step != REGUL_ON_TRIAL &&
        (region->observations < 2 * REGUL_WINDOW || region->observations % 4 == 0 ||
         tuner->expected_ns > REGUL_MS || (tuner->current && tuner->current->predictions < REGUL_WINDOW));
}

void tuning_conclude(struct regulator *regulator, struct region *region, const struct timing *timing,
                     bool ready)
{
    regulator->current.repeatable = false;
    SYSTEM_CALLS_OR_RETURN();
    if (timing->sampled)
        prediction_update(&regulator->team, region, timing->length_ns);
    bool held_back;
    struct regul_policy_inputs inputs = gather_inputs(regulator, region, timing->ended_ns, &held_back);
    inputs.may_try = tuning_may_fold(regulator, region);
    if (ready)
        conclude_observation(regulator, region, &inputs, timing->overran);
    region->observations++;
    if (!is_split(regulator, region)) {
        statistics_update(region, inputs.may_try);
        set_reason(regulator->current.region, region,
                   inputs.may_try ? tuned_reason(region, &inputs, held_back)
                                  : fixed_reason(regulator, region));
        claims_describe(&regulator->claim, region, timing->ended_ns);
    }
    if (region->tuner.batch.cold)
        region->untimed_left = 0;
}
