#include "ompt_tool/call.h"

#include "libregul/observer.h"
#include "libregul/topology.h"
#include "libregul/util.h"
#include "ompt_tool/claims.h"
#include "ompt_tool/loader.h"
#include "ompt_tool/monitor.h"
#include "ompt_tool/pacing.h"
#include "ompt_tool/process.h"
#include "ompt_tool/sampling.h"

/* Above this, turns cost next to nothing and are the safer way. */
#define LONGEST_CARRIED_NS (5 * REGUL_MS)
#define FIRST_OVERRUN_NS (2 * REGUL_MS)
/* A rescue costs about as much as carry saves over this many calls. */
#define CALLS_PER_RESCUE 1000
#define MOST_STRIKES 12

#define RELAXED_STORE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

struct plan {
    int cores;
    enum regul_fold fold;
    bool folded, forced, trial;
};

static uint64_t next_random(struct team *team)
{
    uint64_t state = team->shuffle ? team->shuffle : process.shuffle_seed;
    state ^= state << 13;
    state ^= state >> 7;
    return team->shuffle = state ^ state << 17;
}

static struct plan make_plan(struct team *team, struct region *region, int request)
{
    const struct regul_settings *settings = &process.settings;
    struct plan plan = {region->full_cores, settings->fold, false, true, false};
    if (request == 1 || region->exempt || process.disabled || settings->observe)
        return plan;
    int cores = settings->cores;
    if (process.shuffle_seed) {
        uint64_t random = next_random(team) >> 16;
        cores = 1 + (int)(random % 1024 % MIN(request, process.machine.cpus + 1));
        if (plan.fold == REGUL_FOLD_AUTO)
            plan.fold = random >> 10 & 3 ? REGUL_FOLD_CARRY : REGUL_FOLD_TURNS;
    }
    if (cores) {
        plan.folded = cores < region->full_cores || (cores < request && plan.fold == REGUL_FOLD_CARRY);
        plan.cores = plan.folded ? cores : plan.cores;
    } else if (!region->beyond_limit) {
        const struct regul_judge *judge = &region->judge;
        plan.cores = judge->ladder.cores[judge->rung];
        plan.folded = judge->rung < judge->ladder.rungs - 1;
        plan.trial = judge->step == REGUL_ON_TRIAL;
        plan.forced = false;
    }
    return plan;
}

/* Returns the size of the team to carry, or 0 if this call must have real threads. */
static int carried_size(struct team *team, struct region *region, int request, const struct plan *plan)
{
    struct runtime *runtime = team->runtime;
    int64_t expected_ns = region->judge.expected_ns;
    if (plan->fold == REGUL_FOLD_TURNS || region->unsurveyed || process.carry_barred ||
        (plan->fold == REGUL_FOLD_AUTO && !runtime->spins &&
         (expected_ns == 0 || expected_ns > LONGEST_CARRIED_NS)))
        return 0;
    if (region->banned_calls > 0) {
        region->banned_calls--;
        return 0;
    }
    loader_poll();
    if (process.surveyed_generation != loader_generation || RUNTIME_ASK(runtime, omp_get_dynamic) ||
        RUNTIME_ASK(runtime, omp_get_max_active_levels) != 1)
        return 0;
    if (request == team->pool_request)
        return team->pool_size;
    if (request > team->pool_size || team->pool_request == 0)
        team_muster(team, request, WAITS_ASLEEP);
    return MIN(request, team->pool_size);
}

static bool try_carry(struct team *team, struct region *region, int request, const struct plan *plan)
{
    int size = carried_size(team, region, request, plan);
    if (size < 2)
        return false;
    if (plan->cores > 1)
        turns_release(team);
    /* While other regions still use the workers, they stay awake. */
    if (team->spinning && !team->runtime->spins &&
        (plan->forced || team->lending.claimed < region->full_cores))
        team_muster(team, team->pool_request, WAITS_ASLEEP);
    return carry_prepare(team, size, MIN(plan->cores, size));
}

static enum regul_way choose_way(struct team *team, struct region *region, int request,
                                 const struct plan *plan, unsigned can)
{
    if (!plan->folded)
        return REGUL_WAY_PARALLEL;
    if (process.settings.shrink && can & CAN_SHRINK)
        return REGUL_WAY_SHRINK;
    if (team->runtime->bound || team->pins.refused || process.turns_barred)
        return REGUL_WAY_PARALLEL;
    if (can & CAN_CARRY && try_carry(team, region, request, plan))
        return REGUL_WAY_CARRY;
    if (team->runtime->spins || plan->cores >= process.machine.cpus)
        return REGUL_WAY_PARALLEL;
    return REGUL_WAY_TURNS;
}

static enum waits unfolded_waits(const struct region *region, int cores)
{
    if (process.settings.observe || process.disabled || region->exempt)
        return WAITS_USUAL;
    int granted = process.granted_cores;
    if (process.crowded || cores > process.machine.usable || (granted > 0 && cores > granted))
        return WAITS_CROWDED;
    return process.waiting > 0 ? WAITS_LENDING : WAITS_USUAL;
}

/* With --shrink, the workers that are left out would go on spinning. */
static void ready_real_team(struct team *team, struct region *region, int request, enum regul_way way,
                            int cores)
{
    if (way == REGUL_WAY_SHRINK) {
        if (team->spinning && team->pool_request > cores && team->lending.claimed < region->full_cores)
            team_muster(team, team->pool_request, WAITS_ASLEEP);
        request = cores;
    }
    if (request == 1) { /* such a team leaves the pool as it is */
        team->call.alone = true;
        team->call.sampled = false;
        return;
    }
    bool resized = request != team->pool_request || team->pool_size != request;
    if (way != REGUL_WAY_TURNS || request != team->pool_request)
        turns_release(team);
    if (way == REGUL_WAY_TURNS) {
        if (cores > 1)
            regul_topology_load(&process.machine.allowed);
        turns_prepare(team, cores);
    }
    team_set_waits(team, way == REGUL_WAY_TURNS ? WAITS_ASLEEP : unfolded_waits(region, cores));
    if (resized || way == REGUL_WAY_TURNS || team->call.sampled || team->carried_last ||
        RUNTIME_ASK(team->runtime, omp_get_dynamic))
        team_give_notice(team);
    team->pool_request = request;
    team->carried_last = false;
}

static struct team *find_team(struct runtime *runtime, int *request, unsigned threads)
{
    if (!runtime->complete || !process_regulates())
        return NULL;
    for (struct team *team = self.teams; team; team = team->next_of_thread)
        if (team->busy && !(team->runtime == runtime && team->call.alone))
            return NULL;
    if (self.inside)
        return NULL;
    *request = threads ? (int)MIN(threads, MAX_TEAM + 1) : RUNTIME_ASK(runtime, omp_get_max_threads);
    if (RUNTIME_ASK(runtime, omp_get_level) == 0 && *request <= MAX_TEAM) {
        struct team *team = team_of_caller(runtime);
        if (team && (team->seat_count >= *request || team_add_seats(team, *request)))
            return team;
    }
    /* Within an inactive region too, the runtime may build this team from the pool. */
    for (struct team *team = self.teams; team; team = team->next_of_thread)
        if (team->runtime == runtime && *request > 1) {
            turns_release(team);
            team_set_waits(team, WAITS_USUAL);
            team->pool_request = team->pool_size = 0;
        }
    return NULL;
}

struct team *call_begin(struct runtime *runtime, const void *code, unsigned threads, unsigned can)
{
    int request;
    struct team *team = find_team(runtime, &request, threads);
    if (!team)
        return NULL;
    unsigned generation = loader_generation;
    if (generation != process.surveyed_generation || !runtime->studied)
        process_survey(runtime);
    struct region *region = region_find(&team->regions, code, request, runtime->kind, generation);
    if (!region)
        return NULL;
    struct call *call = &team->call;
    call->region = region;
    call->alone = false;
    team->busy = true;

    struct plan plan = make_plan(team, region, request);
    int64_t now_ns = regul_now_ns();
    bool lends = plan.folded && !plan.trial && !runtime->spins && !runtime->bound && !team->pins.refused;
    bool disturbed = claims_call(
        team, region, lends ? plan.cores : MAX(plan.cores, plan.folded ? team->lending.claimed : 0),
        plan.trial, now_ns);
    unsigned notice = team->launch.notice;
    enum regul_way way = choose_way(team, region, request, &plan, can);
    int cores = way == REGUL_WAY_PARALLEL ? region->full_cores : plan.cores;
    bool folded = way == REGUL_WAY_CARRY || way == REGUL_WAY_TURNS;
    int64_t overrun_ns = region->judge.overrun_ns;
    if (way == REGUL_WAY_CARRY && overrun_ns == 0)
        overrun_ns = FIRST_OVERRUN_NS;
    else if (way != REGUL_WAY_CARRY && (plan.forced || !folded))
        overrun_ns = 0;
    if (request > 1 && !monitor_attend(team, overrun_ns) && way == REGUL_WAY_CARRY)
        way = REGUL_WAY_TURNS; /* nobody could rescue the call */

    call->sampled = process.model && region->sample_due && can & CAN_SAMPLE && !region->beyond_limit;
    if (way == REGUL_WAY_CARRY)
        team->carried_last = true;
    else
        ready_real_team(team, region, request, way, cores);
    if (disturbed || notice != team->launch.notice)
        now_ns = regul_now_ns();
    regul_observe_call(team, code, now_ns);
    call->trial = plan.trial;
    RELAXED_STORE(call->way, way);
    RELAXED_STORE(call->cores, cores);
    RELAXED_STORE(call->forced, plan.forced);
    RELAXED_STORE(call->overrun_ns, overrun_ns);
    RELAXED_STORE(call->began_ns, now_ns);
    unsigned count = (atomic_load_explicit(&call->state, memory_order_relaxed) | (CALL_NEXT - 1)) + 1;
    /* Releases the fields above to the monitor. */
    atomic_store_explicit(&call->state, count | CALL_RUNNING | (folded ? CALL_FOLDED : 0),
                          memory_order_release);
    return team;
}

static void note_carry(struct region *region, bool rescued)
{
    if (!rescued) {
        region->clean_calls = MIN(region->clean_calls + 1, CALLS_PER_RESCUE);
        return;
    }
    region->strikes = region->clean_calls < CALLS_PER_RESCUE ? MIN(region->strikes + 1, MOST_STRIKES) : 0;
    region->banned_calls = region->strikes ? 1 << 2 * region->strikes : 0;
    region->clean_calls = 0;
}

/* Returns whether the monitor stepped in. */
static bool close_call(struct team *team)
{
    struct call *call = &team->call;
    unsigned state = atomic_load_explicit(&call->state, memory_order_relaxed);
    if (state & CALL_FOLDED)
        state = atomic_exchange(&call->state, state & ~(CALL_NEXT - 1));
    else
        RELAXED_STORE(call->state, state & ~(CALL_NEXT - 1));
    if (call->way == REGUL_WAY_TURNS || state & CALL_OVERRAN) /* this also waits for the monitor to finish */
        turns_finish(team);
    return state & CALL_OVERRAN;
}

void call_end(struct team *team)
{
    struct call *call = &team->call;
    struct region *region = call->region;
    bool overran = close_call(team);
    int64_t now_ns = regul_now_ns(), call_ns = now_ns - call->began_ns;
    regul_observe_call(team, NULL, now_ns);
    enum regul_way way = call->way;
    int cores = call->cores;
    if (way == REGUL_WAY_CARRY) {
        note_carry(region, overran);
    } else if (team->pool_request && !call->alone) {
        team->pool_size = call->size > 1 || !team->pool_size ? call->size : team->pool_size;
        if (call->size <= 1)
            team->pool_request = 0;
        if (way == REGUL_WAY_PARALLEL && call->size > 0)
            cores = MIN(cores, call->size);
    }

    struct regul_ledger_region *ledger = region->ledger;
    ledger->calls[way]++;
    ledger->time_ns += call_ns;
    ledger->core_ns += call_ns * cores;
    if (way != REGUL_WAY_PARALLEL && !(overran && !call->forced) && !team->runtime->spins)
        ledger->freed_ns += call_ns * MAX(region->full_cores - cores, 0);
    if (!call->trial) {
        ledger->way = way;
        ledger->cores = cores;
    }

    bool skipped = overran && call->forced;
    bool ready = !skipped && (regul_judge_add(&region->judge, call_ns, now_ns) || overran);
    if (call->sampled || ready || region->observations == 0) {
        struct caller_state caller = caller_save();
        if (call->sampled)
            sampling_conclude(team, call_ns);
        pacing_conclude(team, region, ready, overran, now_ns);
        caller_restore(caller);
    }
    team->busy = false;
}
