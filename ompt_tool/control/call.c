#include "ompt_tool/control/call.h"

#include <limits.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/mem/observer.h"
#include "ompt_tool/control/barrier_interval.h"
#include "ompt_tool/control/borrowing.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/gang.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/control/phase.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/prediction.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/control/tuning.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/resources.h"
#include "ompt_tool/process/threads.h"

/* Reading the clock twice would add a tenth to the shortest calls. In a dense stream of them, each timed call
 * stands for the untimed ones before it. The number is prime, so that it does not match the program's loops.
 */
#define CALLS_PER_TIMING 13
#define TINY_CALL_NS (4 * REGUL_US)
#define DENSE_SPAN_NS (200 * REGUL_US)
#define DENSE_TIMINGS 64

#define RELAXED_STORE(object, value) atomic_store_explicit(&(object), value, memory_order_relaxed)

static bool is_within_call(const struct runtime *runtime)
{
    for (const struct team *team = self.teams; team; team = team->next_of_thread)
        if (team->call.running && !(team->runtime == runtime && team->call.alone))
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
    if (process_stood_down) {
        team_forget_pool(runtime);
        return NULL;
    }
    if (!runtime->complete || (!self.teams && GUARD(host_small_stack, thread_has_small_stack())) ||
        !lifecycle_is_regulating())
        return NULL;
    *request = threads ? (int)MIN(threads, MAX_TEAM + 1) : RUNTIME_ASK(runtime, omp_get_max_threads);
    if (!is_within_call(runtime) && is_outermost(runtime) && *request <= MAX_TEAM) {
        struct team *team = team_find(runtime);
        team = team ? team : lifecycle_add_master(runtime);
        if (team && (team->pool.slot_count >= *request || team_add_slots(team, *request)))
            return team;
    }
    if (*request > 1) /* within an inactive region too, the runtime may build this team from the pool */
        team_forget_pool(runtime);
    return NULL;
}

static struct region *find_region(struct regulator *regulator, const void *code, int request)
{
    struct team *team = &regulator->team;
    unsigned generation = loader_generation;
    if (generation != compatibility_generation || !team->runtime->settings_read)
        compatibility_survey(team->runtime);
    cpu_set_t allowed;
    if (turns_read_masks(&team->pins, &allowed))
        resources_add_cpus(&allowed);
    if (rank_table.own && process_machine.cpus != ranks_refreshed_cpus)
        ranks_refresh();
    struct region *region = region_find(&regulator->regions, code, request, team->runtime->kind, generation);
    if (!region)
        return NULL;
    if (!region->beyond_limit && region->full_cores != MIN(request, ranks_cpus()))
        region_set_cpus(region, ranks_cpus());
    if (!region->cache_read)
        tuning_load_cached(regulator, region);
    if (region->beyond_limit)
        region->request = request;
    return region;
}

static void start_timing(struct regulator *regulator, const struct plan *plan)
{
    struct region *region = regulator->current.region;
    regulator->current.began_ns = region->stats->open_since_ns = plan->now_ns;
    if (region->observations == 0 && !plan->trial) { /* the program may be killed before the call ends */
        region->stats->way = plan->way;
        region->stats->cores = plan->cores;
    }
}

static void publish_plan(struct regulator *regulator, const struct plan *plan)
{
    struct team *team = &regulator->team;
    struct call *call = &team->call;
    const struct region *region = regulator->current.region;
    bool carried = plan->way == REGUL_WAY_CARRY;
    call->barriers = carried ? team->carry.superstep : 0;
    RELAXED_STORE(call->way, plan->way);
    RELAXED_STORE(call->cores, plan->cores);
    RELAXED_STORE(call->forced, plan->forced);
    int awake = carried && !team->waiting.spinning ? plan->cores : MAX(team->pool.request, 1);
    RELAXED_STORE(regulator->watch.awake, awake);
    if (awake > atomic_load_explicit(&regulator->watch.peak_awake, memory_order_relaxed))
        RELAXED_STORE(regulator->watch.peak_awake, awake);
    regulator->current.timed = plan->timed;
    regulator->current.trial = plan->trial;
    regulator->current.in_phase = plan->in_phase;
    regulator->current.phase_trial = plan->phase_trial;
    regulator->current.own_fork = plan->own_fork;
    regulator->current.confined = plan->confined;
    regulator->current.repeatable = !plan->sampled && !call->alone && !process.shuffle_seed &&
                                    !gang_is_member(regulator) && !region->beyond_limit &&
                                    team->pool.size >= region->request &&
                                    (carried || (plan->way == REGUL_WAY_PARALLEL && !plan->folded));
    watch_begin(&regulator->watch, plan->now_ns, plan->overrun_ns, carried || plan->way == REGUL_WAY_TURNS);
}

__attribute__((noinline)) static struct team *begin_with_new_plan(struct runtime *runtime, const void *code,
                                                                  unsigned threads, unsigned form)
{
    int request, clause = (int)(form & FORM_BINDING);
    struct team *team = team_to_regulate(runtime, &request, threads);
    if (!team)
        return NULL;
    struct regulator *regulator = regulator_of(team);
    struct call *call = &team->call;
    call->form = form;
    regulator->current.repeatable = false;
    struct region *previous = regulator->current.region;
    bool replaceable = previous && previous->code == code; /* by the region of a newly loaded object */
    struct region *region = regulator->current.region = find_region(regulator, code, request);
    if (!region)
        return NULL;
    previous = replaceable ? NULL : previous;
    regulator->current.intervals = NULL;
    regulator->current.contended = system_state.contended;
    call->binding = runtime->binding && clause != runtime->binding ? clause : 0;
    call->alone = false;
    call->running = true;

    if (gang_is_member(regulator))
        gang_begin_call(regulator);
    if (phase_has_moved(regulator, region))
        tuning_follow_phase(regulator, region);

    /* An unregulated region has used the pool since the last call: see team_forget_pool. */
    bool disturbed = !team->pool.request && region->observations > 0 && request > 1;
    unsigned epoch = team->launch.epoch, changes = team->blocks.changes;
    struct plan plan = plan_make(regulator, region);
    call->sampled = plan.sampled;
    if (plan.sampled)
        call->sample_clock = prediction_clock(region);
    plan_apply(regulator, region, &plan);
    if (plan.timed) {
        int64_t planned_ns = regulator->current.planned_ns = plan.now_ns;
        if (plan.claim_updated || epoch != team->launch.epoch || changes != team->blocks.changes)
            plan.now_ns = regul_now_ns(); /* there may have been system calls */
        if (!plan.phase_trial)
            regul_tuner_add_set_up(&region->tuner, previous ? &previous->tuner : NULL, disturbed,
                                   plan.now_ns - planned_ns);
        start_timing(regulator, &plan);
    }
    regul_observe_call(team, code, plan.now_ns);
    publish_plan(regulator, &plan);
    if (plan.confined)
        borrowing_begin_call(regulator, &plan);
    return team;
}

/* An untimed call reuses the plan of the call before it, unless the program has changed one of its inputs. */
static bool may_repeat(struct team *team, const void *code, unsigned threads, unsigned form)
{
    const struct regulator *regulator = regulator_of(team);
    const struct call *call = &team->call;
    const struct region *region = regulator->current.region;
    const struct runtime *runtime = team->runtime;
    if (!regulator->current.repeatable || region->code != code || region->untimed_left == 0 ||
        call->form != form || call->running || regulator->claim.idle || !team->pool.size || self.inside ||
        self.share)
        return false;
    if (region->generation != loader_generation ||
        (threads ? (int)threads : RUNTIME_ASK(runtime, omp_get_max_threads)) != region->request ||
        RUNTIME_ASK(runtime, omp_get_level) != 0 || RUNTIME_ASK(runtime, omp_get_dynamic))
        return false;
    return call->way != REGUL_WAY_CARRY || (RUNTIME_ASK(runtime, omp_get_max_active_levels) >= 1 &&
                                            !carry_prepare(team, team->carry.size, team->carry.carriers));
}

struct team *call_begin(struct runtime *runtime, const void *code, unsigned threads, unsigned form)
{
    struct team *team = team_find(runtime);
    if (!team || !may_repeat(team, code, threads, form))
        return begin_with_new_plan(runtime, code, threads, form);
    struct regulator *regulator = regulator_of(team);
    bool carried = team->call.way == REGUL_WAY_CARRY;
    team->call.running = true;
    team->call.barriers = carried ? team->carry.superstep : 0;
    regulator->current.timed = false;
    watch_begin(&regulator->watch, 0, regulator->watch.overrun_ns, carried);
    return team;
}

/* A call that was merely long has about as much left to do when the monitor unfolds it. One in which a share
 * was waiting for another ends soon after. */
static bool stalled(const struct regulator *regulator, int64_t now_ns)
{
    int64_t overran_at_ns = regulator->watch.overran_at_ns;
    return 2 * (now_ns - overran_at_ns) < overran_at_ns - regulator->current.began_ns;
}

static enum carried carried_outcome(const struct regulator *regulator, bool overran, int64_t now_ns)
{
    if (!regulator->team.carry.went_home)
        return CARRIED_THROUGH;
    if (overran && stalled(regulator, now_ns))
        return CARRIED_INTO_STALL;
    bool only_long = overran && !regulator->team.carry.cause;
    return only_long ? CARRIED_THROUGH : CARRIED_HOME;
}

/* These two return the cores that the call ran on. */
static int finish_carried(struct regulator *regulator, bool overran, int64_t now_ns)
{
    struct team *team = &regulator->team;
    struct carry *carry = &team->carry;
    struct region *region = regulator->current.region;
    /* With a core for each share, an overrun is no failure of carry, and a success does not show that a
     * region has stopped stalling. */
    if (!regulator->current.own_fork)
        compatibility_note_carried(region, carried_outcome(regulator, overran, now_ns), carry->cause);
    else if (carry->went_home ? carry->cause || !overran : !region->stalls)
        compatibility_note_carried(region, carry->went_home ? CARRIED_HOME : CARRIED_THROUGH, carry->cause);
    if (carry->went_home) {
        carry->went_home = regulator->current.repeatable = false;
        carry->cause = NULL;
    } else {
        region->barriers = (int)((carry->superstep - team->call.barriers) / 2) - 1;
    }
    return team->call.cores;
}

static int finish_real(struct team *team, struct region *region)
{
    struct call *call = &team->call;
    region->barriers = (int)MIN(call->barriers, INT_MAX / 2);
    if (!team->pool.request || call->alone)
        return call->cores;
    if (call->size > 1 || !team->pool.size)
        RELAXED_STORE(team->pool.size, call->size);
    if (call->size <= 1)
        team->pool.request = 0;
    return call->way == REGUL_WAY_PARALLEL && call->size > 0 ? MIN(call->cores, call->size) : call->cores;
}

/* Decides how many of the next calls go untimed. Returns the number of calls that this one stands for. */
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

/* Reading the clock makes a timed call longer than the untimed ones that it stands for. They all ran one
 * after another, so they get no more than the time that has passed and is not yet counted. */
static int64_t count_time(struct current_call *current, int64_t estimate_ns, int64_t now_ns)
{
    if (!current->counted_until_ns)
        current->counted_until_ns = current->began_ns;
    int64_t time_ns = MIN(estimate_ns, now_ns - current->counted_until_ns);
    current->counted_until_ns += time_ns;
    return time_ns;
}

__attribute__((noinline)) static void count_timed_call(struct regulator *regulator, int cores, bool overran,
                                                       bool borrowed, int64_t now_ns)
{
    const struct call *call = &regulator->team.call;
    struct current_call *current = &regulator->current;
    struct region *region = current->region;
    int64_t call_ns = now_ns - current->began_ns;
    int calls = plan_timings(region, call_ns, now_ns);
    int64_t time_ns = count_time(current, call_ns * calls, now_ns);
    bool freed =
        call->way != REGUL_WAY_PARALLEL && !(overran && !call->forced) && !regulator->team.runtime->spins;
    current->ended_ns = now_ns;
    region->stats->open_since_ns = 0;
    statistics_add_time(region, call->way, time_ns, cores, freed ? MAX(region->full_cores - cores, 0) : 0);
    if (!current->trial && !current->intervals) {
        region->stats->way = call->way;
        region->stats->cores = cores;
    }
    /* It was the last interval that overran, or else the call had all its cores anyway. */
    overran &= !current->intervals && !current->own_fork;
    struct timing timing = {call_ns, now_ns, calls, overran, call->sampled};
    if (current->confined)
        statistics_add_confined(region, time_ns, borrowed);
    if (borrowed)
        return;
    if (current->phase_trial)
        tuning_add_phase_trial(regulator, region, &timing);
    else
        tuning_add(regulator, region, &timing);
    phase_add_time(regulator, now_ns);
}

void call_end(struct team *team)
{
    struct regulator *regulator = regulator_of(team);
    struct current_call *current = &regulator->current;
    struct watch *watch = &regulator->watch;
    struct region *region = current->region;
    bool seen = watch->state / CALL_NEXT == watch->seen_state / CALL_NEXT;
    int64_t seen_at_ns = watch->seen_since_ns;
    bool overran = watch_end(watch);
    bool borrowed = current->confined && borrowing_end_call(regulator);
    /* After an overrun, the monitor may still be changing the pins. Taking their lock waits for it. */
    if (team->call.way == REGUL_WAY_TURNS || current->intervals || overran)
        turns_unpin_master(&team->pins);
    if (!current->timed && (seen || overran)) { /* the monitor has seen the call, so it may have been long */
        current->timed = true;
        current->planned_ns = current->began_ns = seen_at_ns;
    }
    int64_t now_ns = current->timed ? regul_now_ns() : 0;
    regul_observe_call(team, NULL, now_ns);
    if (current->intervals || team->launch.wait_change)
        interval_end_call(regulator, now_ns);
    if (regulator->gang.policy.willing)
        gang_end_call(regulator);
    current->repeatable &= !overran;
    int cores = team->call.way == REGUL_WAY_CARRY ? finish_carried(regulator, overran, now_ns)
                                                  : finish_real(team, region);
    region->stats->calls[team->call.way]++;
    phase_add_call(regulator, region);
    if (current->timed) {
        count_timed_call(regulator, cores, overran, borrowed, now_ns);
    } else {
        region->untimed++;
        region->untimed_left--;
    }
    team->call.running = false;
}
