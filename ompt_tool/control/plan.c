#include "ompt_tool/control/plan.h"

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/control/borrowing.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/control/phase.h"
#include "ompt_tool/fold/blocks.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/process/resources.h"

/* With more time than this between barriers, turns cost next to nothing and are the safer way. */
#define MAX_CARRIED_NS (5 * REGUL_MS)
/* Pinning the master costs too much for a shorter call. */
#define MAX_UNPINNED_MASTER_NS REGUL_MS
/* Unbinding the master and binding it again takes system calls, which must not come with every short call. */
#define UNBIND_AFTER_NS (2 * REGUL_MS)
#define WORKER_SPIN_NS (3 * REGUL_MS) /* about when libgomp's workers stop spinning */
#define BRIEF_SPIN_NS (200 * REGUL_US)
/* Where every share has a core, none can stall another, and so the monitor need not tick fast. */
#define OWN_FORK_OVERRUN_NS (100 * REGUL_MS)
#define CONTENDED_OVERRUN_NS (16 * REGUL_MS) /* a shared core is of use only after some time slices */

static uint64_t next_random(struct planner *planner)
{
    uint64_t state = planner->random ? planner->random : process.shuffle_seed;
    state ^= state << 13;
    state ^= state >> 7;
    return planner->random = state ^ state << 17;
}

bool plan_exceeds_allotment(const struct region *region)
{
    return process_machine.allotted && region->full_cores > process_machine.allotted;
}

static struct plan choose_cores(struct regulator *regulator, const struct region *region)
{
    int request = region->request;
    const struct regul_settings *settings = &process.settings;
    struct plan plan = {.cores = region->full_cores, .fold = settings->fold, .forced = true};
    if (request == 1 || region->exempt || system_state.disabled || settings->observe)
        return plan;
    int cores = settings->cores;
    if (process.shuffle_seed) {
        uint64_t random = next_random(&regulator->planner) >> 16;
        cores = 1 + (int)(random % 1024 % MIN(request, process_machine.cpus + 1));
        if (plan.fold == REGUL_FOLD_AUTO)
            plan.fold = random >> 10 & 3 ? REGUL_FOLD_CARRY : REGUL_FOLD_TURNS;
    }
    if (plan_exceeds_allotment(region))
        cores = cores ? MIN(cores, process_machine.allotted) : process_machine.allotted;
    if (cores) {
        plan.folded = cores < region->full_cores || (cores < request && plan.fold == REGUL_FOLD_CARRY);
        plan.cores = plan.folded ? cores : plan.cores;
        plan.own_fork = !plan.folded && plan.fold == REGUL_FOLD_CARRY && request == region->full_cores;
    } else if (!region->beyond_limit && !gang_is_member(regulator)) {
        const struct regul_tuner *tuner = &region->tuner;
        plan.cores = tuner->cores;
        plan.folded = regul_tuner_folds(tuner);
        plan.trial = tuner->step == REGUL_ON_TRIAL;
        plan.forced = false;
    }
    return plan;
}

/* Returns NULL once the call is prepared, or else why it must have real threads. */
static const char *prepare_carry(struct regulator *regulator, const struct region *region,
                                 const struct plan *plan)
{
    struct team *team = &regulator->team;
    int request = region->request;
    const char *obstacle = compatibility_check_call(team, region);
    if (obstacle)
        return obstacle;
    if (plan->cores > 1 && (obstacle = blocks_obstacle(team)))
        return obstacle;
    bool grows = team->pool.request == 0 || (request != team->pool.request && request > team->pool.size);
    /* On one core, spinning workers are put to sleep only if no other region of this phase needs them. */
    bool stops_spinning = team->waiting.spinning && !team->runtime->spins &&
                          (plan->forced || regulator->claim.lending.claimed < region->full_cores);
    if (plan->cores > 1 && (grows || team->pool.ran_tasks || !team_is_parked(team)))
        team_park_pool(team, grows ? request : team->pool.request);
    else if (grows || stops_spinning)
        team_prime_pool(team, grows ? request : team->pool.request, WAITS_ASLEEP);
    else if (team->pool.ran_tasks) /* so that the slots have their workers' floating-point modes */
        team_prime_pool(team, team->pool.request, team->waiting.mode);
    int size = MIN(request, team->pool.size);
    if (size < 2)
        return "the runtime gives it one thread";
    if (plan->cores > 1)
        turns_unpin_all(&team->pins);
    turns_read_masks(&team->pins, &(cpu_set_t){0});
    if (plan->cores > 1) {
        bool may_spin = !team->runtime->passive && !plan->confined && plan->cores <= process_machine.usable &&
                        plan_unfolded_waits(regulator, region) == WAITS_USUAL;
        carry_set_spin(team, may_spin ? WORKER_SPIN_NS : BRIEF_SPIN_NS);
    }
    obstacle = carry_prepare(team, size, MIN(plan->cores, size));
    if (obstacle)
        team_new_epoch(team);
    return obstacle;
}

/* Returns why turns suit the region better than carry, or NULL. */
static const char *prefer_turns(const struct region *region)
{
    int64_t expected_ns = region->tuner.expected_ns;
    if (expected_ns == 0)
        return "its calls were not yet known to be short";
    if (expected_ns > MAX_CARRIED_NS * (region->barriers + 1))
        return "its calls are so long that turns cost no more";
    return NULL;
}

static bool objects_are_checked(void)
{
    loader_poll();
    return compatibility_generation == loader_generation;
}

/* Returns whether the call is prepared for carry. A lasting reason against it goes into the summary. */
static bool try_carry(struct regulator *regulator, struct region *region, const struct plan *plan,
                      const char *obstacle)
{
    if (!obstacle && plan->fold == REGUL_FOLD_TURNS) /* only REGUL_SHUFFLE chooses that call by call */
        return false;
    if (!obstacle && plan->fold == REGUL_FOLD_AUTO && !regulator->team.runtime->spins) {
        obstacle = prefer_turns(region);
        if (obstacle && plan->trial) /* the region may well stay unfolded, and then needs no reason */
            return false;
    }
    if (!obstacle) {
        if (compatibility_backs_off(region) || !objects_are_checked())
            return false;
        obstacle = prepare_carry(regulator, region, plan);
    }
    if (obstacle || region->carry_failures == 0)
        compatibility_report(region, obstacle ? obstacle : "");
    return !obstacle;
}

static bool try_own_fork(struct regulator *regulator, struct region *region, const struct plan *plan)
{
    return !compatibility_check(&regulator->team, region).no_carry &&
           (region->stalls || !compatibility_backs_off(region)) && objects_are_checked() &&
           !prepare_carry(regulator, region, plan);
}

static enum regul_way choose_way(struct regulator *regulator, struct region *region, const struct plan *plan)
{
    if (!plan->folded)
        return plan->own_fork && try_own_fork(regulator, region, plan) ? REGUL_WAY_CARRY : REGUL_WAY_PARALLEL;
    if (process.settings.shrink && !region->is_interval && !(regulator->team.call.form & FORM_OMPT))
        return REGUL_WAY_SHRINK;
    struct compatibility compatibility = compatibility_check(&regulator->team, region);
    if (try_carry(regulator, region, plan, compatibility.no_carry))
        return REGUL_WAY_CARRY;
    bool pins = plan->cores < process_machine.cpus || plan->confined;
    return pins && !compatibility.no_turns ? REGUL_WAY_TURNS : REGUL_WAY_PARALLEL;
}

/* A trial is too short to lend anything, and threads that spin or cannot be pinned keep their cores. */
static int cores_to_claim(const struct regulator *regulator, const struct plan *plan)
{
    bool lends = !plan->trial && !regulator->team.runtime->spins && !regulator->team.pins.refused;
    return plan->folded && !lends ? MAX(plan->cores, regulator->claim.lending.claimed) : plan->cores;
}

static int64_t overrun_limit(const struct region *region, const struct plan *plan)
{
    int64_t limit_ns = MAX(region->tuner.overrun_ns, plan->least_overrun_ns);
    if (plan->own_fork)
        return OWN_FORK_OVERRUN_NS;
    if (plan->phase_trial) /* the tuner's limit is for its own cores */
        limit_ns *= regul_rounds(region->tuner.cores, plan->cores);
    if (plan->way == REGUL_WAY_CARRY)
        return limit_ns ? limit_ns : FIRST_OVERRUN_NS;
    if (plan->way != REGUL_WAY_TURNS || !limit_ns)
        return 0;
    if (region->is_interval)
        return limit_ns;
    return plan->forced ? 0 : system_state.contended ? MAX(limit_ns, CONTENDED_OVERRUN_NS) : limit_ns;
}

struct plan plan_make(struct regulator *regulator, struct region *region)
{
    struct claim *claim = &regulator->claim;
    if (atomic_load_explicit(&resources_quota_is_due, memory_order_relaxed))
        resources_read_quota();
    struct plan plan = choose_cores(regulator, region);
    phase_adjust_plan(regulator, region, &plan);
    if (rank_table.own)
        borrowing_adjust_plan(regulator, region, &plan);
    int needed = cores_to_claim(regulator, &plan);
    if (plan.confined) /* the owner of a borrowed core claims it */
        needed = MIN(needed, region->full_cores);
    plan.sampled = process.model && region->sample_due && !(regulator->team.call.form & FORM_OMPT) &&
                   !region->beyond_limit;
    plan.timed = region->untimed_left == 0 || plan.sampled || needed > claim->lending.claimed || claim->idle;
    if (plan.timed) {
        plan.now_ns = regul_now_ns();
        plan.claim_updated = claims_request(claim, region, needed, plan.trial, plan.now_ns);
    }
    /* Without the monitor, a folded call that stalls would hang. */
    bool watched = region->request > 1 && monitor_request(&regulator->watch, 0);
    plan.way = GUARD(host_no_monitor, watched) ? choose_way(regulator, region, &plan) : REGUL_WAY_PARALLEL;
    if (plan.way == REGUL_WAY_PARALLEL)
        plan.cores = region->full_cores;
    plan.own_fork &= plan.way == REGUL_WAY_CARRY;
    plan.overrun_ns = overrun_limit(region, &plan);
    if (plan.overrun_ns)
        monitor_request(&regulator->watch, plan.overrun_ns);
    return plan;
}

/* Lets a bound or confined master run on the team's CPUs while its calls are folded, and binds it again for
 * one that is not. */
static void place_master(struct regulator *regulator, const struct region *region, const struct plan *plan)
{
    struct team *team = &regulator->team;
    int64_t ended_ns = regulator->current.ended_ns;
    if (plan->way == REGUL_WAY_PARALLEL || plan->way == REGUL_WAY_SHRINK || plan->own_fork) {
        if (region->request == 1)
            return;
        regulator->planner.unfolded_ns = ended_ns;
        turns_set_master_unbound(&team->pins, false);
    } else if ((team->pins.bound || plan->confined) && team->pool.master &&
               (plan->forced || plan->confined || system_state.contended ||
                region->tuner.expected_ns > UNBIND_AFTER_NS ||
                ended_ns - regulator->planner.unfolded_ns > UNBIND_AFTER_NS)) {
        turns_set_master_unbound(&team->pins, true);
    }
}

/* When cores are short, a thread must not spin, since the one that it waits for may not be running. */
enum waits plan_unfolded_waits(const struct regulator *regulator, const struct region *region)
{
    if (process.settings.observe || system_state.disabled || region->exempt)
        return WAITS_USUAL;
    if (gang_is_member(regulator))
        return WAITS_LENDING;
    int cores = region->full_cores, granted = daemon_offer.granted_cores;
    bool lost_cpus = region->request > process_machine.cpus && region->request <= process_machine.most_cpus;
    if (system_state.contended || lost_cpus || cores > process_machine.usable ||
        (granted > 0 && cores > granted))
        return WAITS_ASLEEP;
    return daemon_offer.waiting > 0 ? WAITS_LENDING : WAITS_USUAL;
}

static bool may_spread(const struct team *team, const struct region *region)
{
    return region->request <= process_machine.cpus && !process.settings.observe && !system_state.disabled &&
           !region->exempt && !team->pins.bound && !team->runtime->spins && !team->pins.refused;
}

/* Waking a large team that regul has put to sleep takes long. If an empty region does that, the time counts
 * as the cost of the change, and not as that of the next call. */
static bool wakes_many(const struct team *team, int request, enum waits waits)
{
    return request > MAX_SPREAD_TEAM && request <= process_machine.cpus && !team->waiting.spinning &&
           waits != WAITS_ASLEEP && !(team->call.form & FORM_OMPT);
}

/* Returns the cores that the threads share at regul's barrier, or 0 for the runtime's. */
static int cores_at_barrier(const struct team *team, const struct plan *plan)
{
    return plan->way == REGUL_WAY_TURNS && !system_state.recorded && compatibility_serves_barriers(team)
               ? plan->cores
               : 0;
}

static void prepare_real_threads(struct regulator *regulator, struct region *region, const struct plan *plan)
{
    struct team *team = &regulator->team;
    enum regul_way way = plan->way;
    bool rested = plan->now_ns - regulator->current.ended_ns > WORKER_SPIN_NS;
    int request = region->request;
    if (way == REGUL_WAY_SHRINK) { /* the workers that are left out would go on spinning */
        if (team->waiting.spinning && team->pool.request > plan->cores &&
            regulator->claim.lending.claimed < region->full_cores)
            team_prime_pool(team, team->pool.request, WAITS_ASLEEP);
        request = plan->cores;
    }
    if (request == 1) { /* such a team leaves the pool as it is */
        team->call.alone = true;
        team->call.sampled = false;
        return;
    }
    team_release_carriers(team);
    turns_barrier_reset(&team->turns_barrier);
    int barrier_cores = cores_at_barrier(team, plan);
    team_choose_barrier(team, 0, barrier_cores);
    team_choose_barrier(team, 1, barrier_cores);
    bool changed = request != team->pool.request || team->call.binding != team->pool.binding;
    bool needs_epoch = changed || team->pool.size != request || RUNTIME_ASK(team->runtime, omp_get_dynamic);
    needs_epoch |= team->pool.changed;
    team->pool.changed = changed;
    bool asleep = team->pins.cores || (request <= MAX_SPREAD_TEAM && (rested || !team->waiting.spinning));
    if (way != REGUL_WAY_TURNS || changed)
        turns_unpin_all(&team->pins);
    if (changed &&
        team->runtime->binding) /* only the master's place is known until the workers have theirs */
        team->pool.size = 0;
    if (way == REGUL_WAY_TURNS) {
        if (plan->cores > 1)
            resources_load_topology();
        turns_prepare(&team->pins, plan->cores,
                      !plan->forced && !plan->confined && plan->cores == 1 &&
                          region->tuner.expected_ns < MAX_UNPINNED_MASTER_NS &&
                          (system_state.contended || daemon_offer.jobs_running > 0));
    }
    enum waits waits = way == REGUL_WAY_TURNS ? WAITS_ASLEEP : plan_unfolded_waits(regulator, region);
    if (!changed && wakes_many(team, request, waits)) {
        bool sampled = team->call.sampled;
        team_prime_pool(team, request, waits);
        team->call.sampled = sampled;
    }
    team_set_waits(team, waits);
    bool spreads = asleep && team->waiting.spinning && !needs_epoch && may_spread(team, region);
    if (spreads)
        turns_spread_workers(&team->pins, request);
    if (needs_epoch || spreads || way == REGUL_WAY_TURNS || team->call.sampled ||
        regulator->planner.carried_size)
        team_new_epoch(team);
    team->pool.request = request;
    team->pool.binding = team->call.binding;
    regulator->planner.carried_size = 0;
}

static void apply_mid_call(struct regulator *regulator, const struct region *region, const struct plan *plan)
{
    struct team *team = &regulator->team;
    team_choose_barrier(team, team->call.barriers / INTERVAL_BARRIERS, cores_at_barrier(team, plan));
    if (plan->way == REGUL_WAY_TURNS) {
        if (plan->cores > 1)
            resources_load_topology();
        pthread_mutex_lock(&team->pins.lock);
        team->pool.size = team->call.size; /* this may be the team's first call */
        pthread_mutex_unlock(&team->pins.lock);
        turns_pin_mid_call(&team->pins, plan->cores);
    } else {
        turns_unpin_mid_call(&team->pins);
    }
    team_change_waits_mid_call(team, plan->way == REGUL_WAY_TURNS ? WAITS_ASLEEP
                                                                  : plan_unfolded_waits(regulator, region));
}

void plan_apply(struct regulator *regulator, struct region *region, const struct plan *plan)
{
    if (region->is_interval) {
        apply_mid_call(regulator, region, plan);
        return;
    }
    struct planner *planner = &regulator->planner;
    if (planner->carried_size && region->request > planner->carried_size)
        GUARD(carry_regrown_mode,
              team_renew_fp_modes(&regulator->team, planner->carried_size, region->request));
    place_master(regulator, region, plan);
    if (plan->way == REGUL_WAY_CARRY)
        planner->carried_size = region->request;
    else
        prepare_real_threads(regulator, region, plan);
}
