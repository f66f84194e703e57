#include "ompt_tool/control/call.h"

#include <limits.h>

#include "libregul/base/util.h"
#include "libregul/mem/observer.h"
#include "ompt_tool/control/barrier_interval.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/control/pacing.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/control/sampling.h"
#include "ompt_tool/fold/threads.h"
#include "ompt_tool/loader/loader.h"

#define FIRST_OVERRUN_NS (2 * REGUL_MS)
#define CONTENDED_OVERRUN_NS (16 * REGUL_MS) /* a shared core is of use only after some time slices */
#define ASLEEP_AFTER_NS (3 * REGUL_MS)       /* about when libgomp's workers stop spinning */

/* Reading the clock twice would add a tenth to the shortest calls. In a dense stream of them, each timed call
 * stands for the untimed ones before it. A prime keeps this out of step with the program's loops. */
#define CALLS_PER_TIMING 13
#define TINY_CALL_NS (4 * REGUL_US)
#define DENSE_SPAN_NS (200 * REGUL_US)
#define DENSE_TIMINGS 64

#define RELAXED_STORE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

static bool is_within_call(const struct runtime *runtime)
{
    for (const struct team *team = self.teams; team; team = team->next_of_thread)
        if (team->busy && !(team->runtime == runtime && team->call.alone))
            return true;
    return self.inside || self.share;
}

static bool is_outermost(const struct runtime *runtime)
{
    return RUNTIME_ASK(runtime, omp_get_level) == 0 &&
           !(runtime->entries[ENTRY_omp_get_num_teams] && RUNTIME_ASK(runtime, omp_get_num_teams) > 1);
}

static struct team *team_to_regulate(struct runtime *runtime, int *request, unsigned threads)
{
    if (!runtime->complete || (!self.teams && thread_is_cramped()) || !process_regulates())
        return NULL;
    *request = threads ? (int)MIN(threads, MAX_TEAM + 1) : RUNTIME_ASK(runtime, omp_get_max_threads);
    if (!is_within_call(runtime) && is_outermost(runtime) && *request <= MAX_TEAM) {
        struct team *team = team_find(runtime);
        team = team ? team : team_create(runtime);
        if (team && (team->slot_count >= *request || team_add_slots(team, *request)))
            return team;
    }
    if (*request > 1) /* within an inactive region too, the runtime may build this team from the pool */
        team_forget_pool(runtime);
    return NULL;
}

/* The time after which the monitor steps in, or 0 for never. */
static int64_t overrun_limit(const struct region *region, const struct plan *plan, enum regul_way way)
{
    int64_t limit_ns = region->tuner.overrun_ns;
    if (way == REGUL_WAY_CARRY)
        return limit_ns ? limit_ns : FIRST_OVERRUN_NS;
    if (way != REGUL_WAY_TURNS || plan->forced || !limit_ns)
        return 0;
    return process.contended ? MAX(limit_ns, CONTENDED_OVERRUN_NS) : limit_ns;
}

static struct region *find_region(struct team *team, const void *code, int request, unsigned form)
{
    unsigned generation = loader_generation;
    if (generation != process.surveyed_generation || !team->runtime->studied)
        process_survey(team->runtime);
    if (turns_survey(team))
        process_add_cpus(&team->pins.allowed);
    struct region *region = region_find(&team->regions, code, request, team->runtime->kind, generation);
    if (region && !region->beyond_limit && region->full_cores != MIN(request, process.machine.cpus))
        region_set_cpus(region, process.machine.cpus);
    if (region && !region->cache_read) {
        team->call.form = form;
        pacing_load_cached(team, region);
    }
    if (region && region->beyond_limit)
        region->request = request;
    return region;
}

__attribute__((noinline)) static struct team *begin_anew(struct runtime *runtime, const void *code,
                                                         unsigned threads, unsigned form)
{
    int request;
    struct team *team = team_to_regulate(runtime, &request, threads);
    struct region *region = team ? find_region(team, code, request, form) : NULL;
    if (!region)
        return NULL;
    struct call *call = &team->call;
    call->region = region;
    call->form = form;
    call->binding =
        runtime->binding && (int)(form & FORM_BINDING) != runtime->binding ? (int)(form & FORM_BINDING) : 0;
    call->intervals = NULL;
    call->alone = false;
    call->contended = process.contended;
    team->busy = true;

    struct plan plan = plan_make(team, region);
    int claim = plan_claim(team, &plan);
    bool sampled = process.model && region->sample_due && !(form & FORM_OMPT) && !region->beyond_limit;
    call->timed = region->untimed_left == 0 || sampled || claim > team->lending.claimed || team->idle;
    int64_t now_ns = call->timed ? regul_now_ns() : 0;
    bool disturbed = call->timed && claims_call(team, region, claim, plan.trial, now_ns);
    unsigned epoch = team->launch.epoch;
    enum regul_way way = plan_choose_way(team, region, &plan);
    int64_t overrun_ns = overrun_limit(region, &plan, way);
    if (request > 1 && !monitor_attend(team, overrun_ns) && way == REGUL_WAY_CARRY)
        way = REGUL_WAY_TURNS; /* nobody could rescue the call */

    call->sampled = sampled;
    plan_place_master(team, region, &plan, way);
    if (way == REGUL_WAY_CARRY) {
        team->carried_last = true;
        call->barriers = team->carry.phase;
    } else {
        plan_ready_threads(team, region, &plan, way, now_ns - team->ended_ns > ASLEEP_AFTER_NS);
        call->barriers = 0;
    }
    if (call->timed) {
        if (disturbed || epoch != team->launch.epoch)
            now_ns = regul_now_ns();
        call->began_ns = region->stats->open_since_ns = now_ns;
        if (region->observations == 0 && !plan.trial) { /* the call may never end */
            region->stats->way = way;
            region->stats->cores = way == REGUL_WAY_PARALLEL ? region->full_cores : plan.cores;
        }
    }
    regul_observe_call(team, code, now_ns);
    call->trial = plan.trial;
    RELAXED_STORE(call->way, way);
    RELAXED_STORE(call->cores, way == REGUL_WAY_PARALLEL ? region->full_cores : plan.cores);
    RELAXED_STORE(call->forced, plan.forced);
    RELAXED_STORE(team->awake, way != REGUL_WAY_CARRY
                                   ? MAX(team->pool_request, 1)
                                   : plan.cores + (team->spinning ? team->pool_size - 1 : 0));
    call->repeatable = !sampled && !call->alone && !process.shuffle_seed && !region->beyond_limit &&
                       team->pool_size >= request &&
                       (way == REGUL_WAY_CARRY || (way == REGUL_WAY_PARALLEL && !plan.folded));
    monitor_watch_from(call, now_ns, overrun_ns, way == REGUL_WAY_CARRY || way == REGUL_WAY_TURNS);
    return team;
}

/* An untimed call keeps the plan of the one before it, unless the program has changed what that rests on. */
static bool may_repeat(struct team *team, const void *code, unsigned threads, unsigned form)
{
    const struct call *call = &team->call;
    const struct region *region = call->region;
    const struct runtime *runtime = team->runtime;
    if (!call->repeatable || region->code != code || region->untimed_left == 0 || call->form != form ||
        team->busy || team->idle || self.inside || self.share)
        return false;
    if (call->way == REGUL_WAY_CARRY && (RUNTIME_ASK(runtime, omp_get_max_active_levels) < 1 ||
                                         carry_prepare(team, team->carry.size, team->carry.carriers)))
        return false;
    return region->generation == loader_generation &&
           (threads ? (int)threads : RUNTIME_ASK(runtime, omp_get_max_threads)) == region->request &&
           RUNTIME_ASK(runtime, omp_get_level) == 0 && !RUNTIME_ASK(runtime, omp_get_dynamic);
}

struct team *call_begin(struct runtime *runtime, const void *code, unsigned threads, unsigned form)
{
    struct team *team = team_find(runtime);
    if (!team || !may_repeat(team, code, threads, form))
        return begin_anew(runtime, code, threads, form);
    struct call *call = &team->call;
    bool carried = call->way == REGUL_WAY_CARRY;
    team->busy = true;
    call->timed = false;
    call->barriers = carried ? team->carry.phase : 0;
    monitor_watch_from(call, 0, call->overrun_ns, carried);
    return team;
}

/* A call that was merely long has about as much left to do when the monitor steps in. One whose share was
 * waiting for another ends soon after. */
static bool stalled(const struct call *call, int64_t now_ns)
{
    return 2 * (now_ns - call->overran_at_ns) < call->overran_at_ns - call->began_ns;
}

static enum carried carried_outcome(const struct team *team, bool overran, int64_t now_ns)
{
    if (!team->carry.went_home)
        return CARRIED_THROUGH;
    if (overran && stalled(&team->call, now_ns))
        return CARRIED_INTO_STALL;
    bool only_long = overran && !team->carry.cause;
    return only_long ? CARRIED_THROUGH : CARRIED_HOME;
}

static void review_carried(struct team *team, bool overran, int64_t now_ns)
{
    struct carry *carry = &team->carry;
    struct call *call = &team->call;
    compatibility_note_carried(call->region, carried_outcome(team, overran, now_ns), carry->cause);
    if (!carry->went_home) {
        call->region->barriers = (int)((carry->phase - call->barriers) / 2) - 1;
        return;
    }
    carry->went_home = call->repeatable = false;
    carry->cause = NULL;
}

/* Notes what the call has shown of the team. Returns the cores that it ran on. */
static int review_threads(struct team *team, bool overran, int64_t now_ns)
{
    struct call *call = &team->call;
    if (call->way == REGUL_WAY_CARRY) {
        review_carried(team, overran, now_ns);
        return call->cores;
    }
    call->region->barriers = (int)MIN(call->barriers, INT_MAX / 2);
    if (!team->pool_request || call->alone)
        return call->cores;
    team->pool_size = call->size > 1 || !team->pool_size ? call->size : team->pool_size;
    if (call->size <= 1)
        team->pool_request = 0;
    return call->way == REGUL_WAY_PARALLEL && call->size > 0 ? MIN(call->cores, call->size) : call->cores;
}

/* Returns for how many calls this one stands. */
static int plan_timings(struct region *region, int64_t call_ns, int64_t now_ns)
{
    bool dense = call_ns < TINY_CALL_NS && now_ns - region->ended_ns < DENSE_SPAN_NS;
    int calls = call_ns < TINY_CALL_NS ? 1 + region->untimed : 1;
    region->dense_timings = dense ? MIN(region->dense_timings + 1, DENSE_TIMINGS) : 0;
    region->untimed_left =
        region->dense_timings == DENSE_TIMINGS && !process.times_every_call ? CALLS_PER_TIMING - 1 : 0;
    region->untimed = 0;
    region->ended_ns = now_ns;
    return calls;
}

__attribute__((noinline)) static void take_in(struct team *team, int cores, bool overran, int64_t now_ns)
{
    struct call *call = &team->call;
    struct region *region = call->region;
    struct regul_region_stats *stats = region->stats;
    int64_t call_ns = now_ns - call->began_ns;
    int calls = plan_timings(region, call_ns, now_ns);
    team->ended_ns = now_ns;
    stats->open_since_ns = 0;
    stats->time_ns += call_ns * calls;
    stats->way_ns[call->way] += call_ns * calls;
    stats->core_ns += call_ns * calls * cores;
    if (call->way != REGUL_WAY_PARALLEL && !(overran && !call->forced) && !team->runtime->spins)
        stats->freed_ns += call_ns * calls * MAX(region->full_cores - cores, 0);
    if (!call->trial && !call->intervals) {
        stats->way = call->way;
        stats->cores = cores;
    }

    overran &= !call->intervals; /* the stretch's judge answers for that */
    bool skipped = overran && call->forced;
    bool ready = !skipped && (regul_tuner_add(&region->tuner, call_ns, calls, now_ns) || overran);
    if (call->sampled || ready || region->observations == 0) {
        struct caller_state caller = caller_save();
        call->repeatable = false;
        if (call->sampled)
            sampling_conclude(team, call_ns);
        pacing_conclude(team, region, ready, overran, now_ns);
        caller_restore(caller);
        if (region->tuner.batch.cold)
            region->untimed_left = 0;
    }
}

void call_end(struct team *team)
{
    struct call *call = &team->call;
    struct region *region = call->region;
    bool seen = call->state / CALL_NEXT == team->watched_state / CALL_NEXT;
    int64_t seen_at_ns = team->watched_since_ns;
    bool overran = monitor_watch_end(call);
    if (call->way == REGUL_WAY_TURNS || call->intervals ||
        overran) /* this also waits for the monitor to finish */
        turns_finish(team);
    if (!call->timed && (seen || overran)) { /* it may have been long after all */
        call->timed = true;
        call->began_ns = seen_at_ns;
    }
    int64_t now_ns = call->timed ? regul_now_ns() : 0;
    regul_observe_call(team, NULL, now_ns);
    if (call->intervals || team->launch.midway)
        interval_close(team, now_ns);
    call->repeatable &= !overran;
    int cores = review_threads(team, overran, now_ns);
    region->stats->calls[call->way]++;
    if (call->timed) {
        take_in(team, cores, overran, now_ns);
    } else {
        region->untimed++;
        region->untimed_left--;
    }
    team->busy = false;
}
