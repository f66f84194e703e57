#include "ompt_tool/control/tuning.h"

#include "libregul/base/util.h"
#include "libregul/policy/savings.h"
#include "libregul/store/decision_cache.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/phase.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/prediction.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/fold/blocks.h"
#include "ompt_tool/process/system_calls.h"

/* The counter is read in a region's first observations, and then in one of every four. */
#define FIRST_SAMPLES 10
#define FAILURES_THAT_END_CARRY 4 /* hundreds of calls then pass between two tries */

static double core_limit(const struct region *region)
{
    double quota = process_machine.quota, granted = daemon_offer.granted_cores;
    double limit = quota > 0 && granted > 0 ? MIN(quota, granted) : MAX(quota, granted);
    return limit < region->full_cores ? limit : 0;
}

/* Whether the region can be folded onto one core, but not onto more. */
static bool folds_onto_one_only(const struct team *team, const struct region *region)
{
    return !process.settings.shrink && compatibility_check(team, region).no_turns && blocks_obstacle(team);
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
    int forced_cores = settings->cores                  ? settings->cores
                       : plan_exceeds_allotment(region) ? process_machine.allotted
                                                        : 0;
    if ((!settings->shrink && !carries && compatibility.no_turns) ||
        (forced_cores > 1 && folds_onto_one_only(team, region)))
        return compatibility.no_turns;
    if (settings->cores || process.shuffle_seed)
        return REGUL_WHY_PINNED;
    return plan_exceeds_allotment(region) ? REGUL_WHY_LIMIT : REGUL_WHY_UNDECIDED;
}

/* The second region is either the first or its intervals. A limit on the cores holds for both. */
static void set_reason(struct region *whole, struct region *region, enum regul_reason reason)
{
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

static struct regul_policy_inputs gather_inputs(struct regulator *regulator, const struct region *region,
                                                int64_t now_ns)
{
    const struct team *team = &regulator->team;
    int64_t began_ns = regulator->current.began_ns;
    double percent = process.settings.max_slowdown_percent;
    struct regul_policy_inputs inputs = {
        .min_gain = process.settings.min_gain,
        .max_slowdown = (percent < 0 ? daemon_offer.max_slowdown_percent : percent) / 100,
        .job_waits = daemon_offer.waiting > 0 && !team->runtime->spins,
        .lends = regulator->claim.lending.claimed < region->full_cores,
        .limit = core_limit(region),
        .contended = system_state.contended && !team->runtime->spins,
        .free_cores = MAX(system_state.free_cores, 1),
        .bound = team->pins.bound,
        .carries =
            !process.settings.shrink && !compatibility_check(team, region).no_carry && !blocks_obstacle(team),
        .one_core_only = folds_onto_one_only(team, region),
        .by_turns = region->is_interval || team->call.way == REGUL_WAY_TURNS,
        .barriers = region->barriers,
        .may_try = tuning_may_fold(regulator, region),
        .phase_cores = phase_cores(regulator, region),
        .own_fork = regulator->phase.tuner.mode.own_fork,
        .default_slowdown = phase_default_slowdown(regulator, region),
        .estimator = process.settings.estimator,
        .now_ns = now_ns,
        .budget = &regulator->budget,
    };
    regul_budget_fund(inputs.budget, inputs.job_waits || inputs.contended, began_ns ? began_ns : now_ns,
                      now_ns);
    return inputs;
}

/* Returns false for a region that is not cached. */
static bool find_cache_key(const struct region *region, struct regul_decision_key *key)
{
    const struct regul_settings *settings = &process.settings;
    *key = (struct regul_decision_key){region->identity, region->stats->offset, region->request, ranks_cpus(),
                                       region->cached_folding};
    return !settings->forget && region->identity && region->request > 1 &&
           settings->estimator != REGUL_ESTIMATOR_MODEL;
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
    struct regul_decision_key key;
    if (find_cache_key(region, &key) && regul_decision_cache_load(&key, summaries)) {
        struct regul_policy_inputs inputs = gather_inputs(regulator, region, regul_now_ns());
        regul_tuner_restore(&region->tuner, summaries, &inputs);
    }
}

void tuning_follow_phase(struct regulator *regulator, struct region *region)
{
    struct caller_state caller = caller_save();
    struct regul_policy_inputs inputs = gather_inputs(regulator, region, regul_now_ns());
    regul_tuner_follow_phase(&region->tuner, &inputs);
    caller_restore(caller);
}

void tuning_add_phase_trial(const struct regulator *regulator, struct region *region,
                            const struct timing *timing)
{
    struct caller_state caller = caller_save();
    double default_ns =
        regul_savings_default_ns(&region->tuner, phase_default_slowdown(regulator, region),
                                 (double)region->phase_work_ns, (double)timing->length_ns, region->barriers);
    if (default_ns > 0 && !regulator->current.confined)
        regul_savings_count_calls(&region->stats->savings, timing->calls, timing->length_ns, default_ns,
                                  regulator->team.call.way != REGUL_WAY_PARALLEL);
    caller_restore(caller);
}

/* Whether the call was tuned in barrier intervals, which have then counted and reported it. */
static bool is_split(const struct regulator *regulator, const struct region *region)
{
    return regulator->current.intervals && !region->is_interval;
}

static void store_cached(const struct region *region)
{
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
    struct regul_decision_key key;
    if (core_limit(region) <= 0 && find_cache_key(region, &key) &&
        regul_tuner_summarize(&region->tuner, summaries))
        regul_decision_cache_queue(&key, summaries);
}

static void conclude_observation(struct regulator *regulator, struct region *region,
                                 const struct regul_policy_inputs *inputs, bool overran)
{
    struct regul_tuner *tuner = &region->tuner;
    const struct regul_tuner before = *tuner;
    regul_tuner_conclude(tuner, inputs, overran);
    if (!is_split(regulator, region) && !regulator->current.confined) {
        bool folded = regul_tuner_folds(&before) &&
                      (region->is_interval || regulator->team.call.way != REGUL_WAY_PARALLEL);
        regul_savings_count(&region->stats->savings,
                            &(struct regul_observation){&before, tuner, inputs, folded, overran,
                                                        region->is_interval, regulator->current.own_fork});
    }
    compare_with_alone(region);
    if (before.step == REGUL_AFTER_TRIAL)
        store_cached(region);
    region->sample_due =
        before.step != REGUL_ON_TRIAL && tuner->step != REGUL_ON_TRIAL &&
        (region->observations < FIRST_SAMPLES || region->observations % 4 == 0 ||
         tuner->expected_ns > REGUL_MS || (tuner->current && !regul_curve_is_known(tuner->current->curve)));
}

void tuning_conclude(struct regulator *regulator, struct region *region, const struct timing *timing,
                     bool ready)
{
    regulator->current.repeatable = false;
    SYSTEM_CALLS_OR_RETURN();
    if (timing->sampled)
        prediction_update(&regulator->team, region, timing->length_ns);
    struct regul_policy_inputs inputs = gather_inputs(regulator, region, timing->ended_ns);
    if (ready)
        conclude_observation(regulator, region, &inputs, timing->overran);
    region->observations++;
    phase_classify(regulator, region, timing->length_ns, inputs.may_try);
    if (!is_split(regulator, region)) {
        statistics_update(region, inputs.may_try, regulator->current.own_fork);
        set_reason(regulator->current.region, region,
                   inputs.may_try ? statistics_tuned_reason(region) : fixed_reason(regulator, region));
        claims_add_usage(&regulator->claim, regulator->current.region);
        claims_describe(&regulator->claim, region, timing->ended_ns);
    }
    if (region->tuner.batch.cold)
        region->untimed_left = 0;
}
