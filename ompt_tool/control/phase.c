#include "ompt_tool/control/phase.h"

#include "libregul/base/util.h"
#include "libregul/policy/parameters.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/fold/blocks.h"
#include "ompt_tool/process/process.h"

/* A longer call gains nothing from a cheaper fork. It is also tuned at its barriers, on real threads. */
#define MAX_OWN_FORK_NS (20 * REGUL_MS)
/* Making the workers carriers costs about as much as regul's fork saves in this many calls or barriers. */
#define FORKS_PER_CHANGE 128

static bool has_cores_to_itself(const struct regulator *regulator)
{
    int granted = daemon_offer.granted_cores, widest = regulator->claim.widest;
    return !system_state.contended && !system_state.disabled && daemon_offer.waiting == 0 &&
           !gang_is_member(regulator) && widest <= process_machine.usable &&
           (granted == 0 || widest <= granted);
}

int phase_cores(const struct regulator *regulator, const struct region *region)
{
    return region->phase_work_ns && has_cores_to_itself(regulator) ? regulator->phase.tuner.mode.cores : 0;
}

double phase_default_slowdown(const struct regulator *regulator, const struct region *region)
{
    const struct regul_phase_tuner *tuner = &regulator->phase.tuner;
    bool overrides = tuner->on_trial || tuner->mode.own_fork || tuner->mode.cores;
    return overrides && region->phase_work_ns && has_cores_to_itself(regulator) ? tuner->default_slowdown : 0;
}

bool phase_has_moved(const struct regulator *regulator, struct region *region)
{
    unsigned moves = regulator->phase.tuner.moves;
    if (region->phase_moves == moves || !region->phase_work_ns || !has_cores_to_itself(regulator))
        return false;
    region->phase_moves = moves;
    return true;
}

/* Where the team is larger than the machine, carry on all cores is a level of its own, below the top. */
static void choose_for_trial(const struct region *region, struct regul_phase_mode mode, struct plan *plan)
{
    const struct regul_workload_class *workload = region->tuner.current;
    const struct regul_candidates *candidates = &workload->candidates;
    int level = mode.cores ? regul_candidates_find_for_phase(candidates, mode.cores, mode.own_fork)
                           : workload->preferred;
    plan->cores = candidates->cores[level];
    plan->folded = level < regul_top_level(candidates);
}

/* Calls that need real threads may be frequent, so the team returns to regul's fork only once it has lost as
 * much without it as the change costs. */
static bool uses_own_fork(struct regulator *regulator, struct region *region, const struct plan *plan,
                          struct regul_phase_mode mode)
{
    struct phase *phase = &regulator->phase;
    if (plan->folded || plan->own_fork || region->request != region->full_cores)
        return false;
    bool needs_real_threads = !regulator->team.pool.request ||
                              (mode.own_fork && !region->stalls && compatibility_backs_off(region));
    phase->synchronizations = needs_real_threads ? 0 : phase->synchronizations + 1 + region->barriers;
    return mode.own_fork && phase->synchronizations > FORKS_PER_CHANGE;
}

void phase_adjust_plan(struct regulator *regulator, struct region *region, struct plan *plan)
{
    struct regul_phase_tuner *tuner = &regulator->phase.tuner;
    if (!has_cores_to_itself(regulator) || region->request == 1)
        return;
    if (!region->follows_phase_tuner) {
        if (!plan->folded)
            regulator->phase.synchronizations = 0;
        return;
    }
    struct regul_phase_mode mode = regul_phase_next_mode(tuner);
    plan->in_phase = region->phase_work_ns && (tuner->on_trial || !plan->trial);
    if (plan->in_phase && tuner->on_trial) {
        int usual_level = regul_tuner_current_level(&region->tuner);
        if (!plan->forced)
            choose_for_trial(region, mode, plan);
        tuner->slice.differs |= mode.own_fork != tuner->mode.own_fork ||
                                plan->cores != region->tuner.candidates.cores[usual_level];
        plan->trial = plan->phase_trial = true;
    }
    plan->own_fork |= uses_own_fork(regulator, region, plan, mode);
    if (plan->in_phase && regulator->phase.last != region) {
        tuner->slice.alternates |= regulator->phase.last != NULL;
        regulator->phase.last = region;
    }
}

/* A recording and 'regul mem' are to show the runtime's own waits and threads. And regul's fork gains only by
 * spinning. */
static bool own_fork_is_possible(const struct regulator *regulator, const struct region *region)
{
    const struct team *team = &regulator->team;
    return !team->runtime->passive && !system_state.recorded && !process.times_every_call &&
           !blocks_obstacle(team) && !compatibility_check(team, region).no_carry;
}

static void conclude(struct regulator *regulator, int64_t now_ns)
{
    struct regul_phase_tuner *tuner = &regulator->phase.tuner;
    struct caller_state caller = caller_save();
    regul_budget_fund(&regulator->budget, false, now_ns, now_ns);
    regul_phase_conclude(tuner, &(struct regul_phase_inputs){
                                    .cores = MAX(regulator->claim.widest, 1),
                                    .carries = own_fork_is_possible(regulator, regulator->current.region),
                                    .may_fold = !process.settings.cores,
                                    .now_ns = now_ns,
                                    .budget = &regulator->budget,
                                });
    regulator->current.repeatable = false;
    caller_restore(caller);
}

/* The time before the call holds the untimed calls, the serial code and regul's own set-up. Much serial code
 * would only add noise, so it is cut short. */
void phase_add_time(struct regulator *regulator, int64_t now_ns)
{
    const struct current_call *current = &regulator->current;
    struct phase *phase = &regulator->phase;
    struct regul_phase_slice *slice = &phase->tuner.slice;
    int64_t untimed_ns = current->planned_ns - phase->timed_until_ns;
    phase->timed_until_ns = now_ns;
    if (!has_cores_to_itself(regulator)) {
        regul_phase_interrupt(&phase->tuner);
        return;
    }
    slice->elapsed_ns += MIN(MAX(untimed_ns, 0), 2 * regul_parameters.dense_ns) +
                         (current->in_phase ? now_ns : current->began_ns) - current->planned_ns;
    if (slice->elapsed_ns >= regul_parameters.phase_slice_ns)
        conclude(regulator, now_ns);
}

static bool is_tuned_by_trials(const struct regulator *regulator, const struct region *region, bool may_fold)
{
    const struct regul_settings *settings = &process.settings;
    bool keeps_its_cores = settings->cores >= region->full_cores && !settings->observe && !region->exempt;
    return (may_fold || keeps_its_cores) && region->full_cores > 1 && !region->is_interval &&
           !region->beyond_limit && !regulator->team.runtime->spins && !process.shuffle_seed &&
           !settings->shrink && settings->estimator != REGUL_ESTIMATOR_MODEL;
}

/* A region whose folded calls have stalled or gone home would spoil every trial on fewer cores. */
void phase_classify(struct regulator *regulator, struct region *region, int64_t last_ns, bool may_fold)
{
    const struct regul_workload_class *workload = region->tuner.current;
    double call_ns =
        workload ? regul_workload_call_ns(workload, regul_top_level(&workload->candidates)) : (double)last_ns;
    region->follows_phase_tuner =
        call_ns < (double)MAX_OWN_FORK_NS && is_tuned_by_trials(regulator, region, may_fold);
    bool is_short = workload && region->follows_phase_tuner && region->carry_failures == 0 &&
                    call_ns < (double)(2 * regul_parameters.dense_ns) * (1.0 + region->barriers);
    if (!is_short)
        region->phase_work_ns = 0;
    else if (!regulator->phase.tuner.on_trial)
        region->phase_work_ns = MAX((int64_t)workload->typical_ns, 1);
}
