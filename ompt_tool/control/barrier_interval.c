#include "ompt_tool/control/barrier_interval.h"

#include "libregul/base/util.h"
#include "libregul/sys/topology.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/control/pacing.h"
#include "ompt_tool/control/plan.h"

/* Shorter calls come often enough to be judged whole. */
#define LONG_CALL_NS (100 * REGUL_MS)
#define FIRST_INTERVAL_AFTER_NS (5 * REGUL_MS)

#define WAITS_BITS 2

static void change_waits(struct team *team, enum waits waits)
{
    static atomic_uint changes;
    unsigned midway = team->launch.midway;
    if ((midway ? midway & ((1U << WAITS_BITS) - 1) : team->waits) == waits)
        return;
    team->spinning = waits != WAITS_ASLEEP;
    if (!midway && team->waits == WAITS_USUAL)
        team->usual_waits = runtime_usual_waits(team->runtime);
    team->launch.midway = (++changes | 1U << (31 - WAITS_BITS)) << WAITS_BITS | waits;
}

void interval_follow(struct team *team)
{
    self.midway = team->launch.midway;
    if (self.midway)
        runtime_set_waits(team->runtime, self.midway & ((1U << WAITS_BITS) - 1), team->usual_waits);
}

/* The call's end counts all its time on all its cores. */
static int64_t count_interval(const struct team *team, int64_t now_ns)
{
    const struct region *intervals = team->call.intervals;
    int64_t interval_ns = now_ns - team->call.watched_from_ns;
    int64_t freed_ns = team->pins.cores ? interval_ns * MAX(intervals->full_cores - team->pins.cores, 0) : 0;
    intervals->stats->freed_ns += freed_ns;
    intervals->stats->core_ns -= freed_ns;
    return interval_ns;
}

void interval_close(struct team *team, int64_t now_ns)
{
    if (team->call.intervals)
        count_interval(team, now_ns);
    team->launch.midway = 0;
    team->call.repeatable = false;
}

static bool may_begin(const struct team *team, int64_t now_ns)
{
    const struct call *call = &team->call;
    const struct region *region = call->region;
    int64_t age_ns = now_ns - call->began_ns, expected_ns = region->tuner.expected_ns;
    if (!call->timed || call->way != REGUL_WAY_PARALLEL || call->size <= 1 || call->size != region->request ||
        team->runtime->spins)
        return false;
    if (process.shuffle_seed)
        return !region->exempt && !region->beyond_limit;
    return !call->forced && !call->trial && pacing_may_fold(team, region) &&
           age_ns >= (expected_ns > 0 && expected_ns < LONG_CALL_NS ? LONG_CALL_NS : FIRST_INTERVAL_AFTER_NS);
}

static void begin_interval(struct team *team, struct region *intervals, int64_t now_ns)
{
    struct plan plan = plan_make(team, intervals);
    claims_call(team, intervals, plan_claim(team, &plan), plan.trial, now_ns);
    bool folded = plan.folded && plan.cores < process.machine.cpus && !team->pins.refused;
    if (folded) {
        if (plan.cores > 1)
            regul_topology_load(&process.machine.allowed);
        turns_gather(team, plan.cores, team->call.size);
    } else {
        turns_disband(team);
    }
    change_waits(team, folded ? WAITS_ASLEEP : plan_unfolded_waits(intervals));
    if (!plan.trial)
        intervals->stats->way = folded ? REGUL_WAY_TURNS : REGUL_WAY_PARALLEL;
    int64_t overrun_ns = folded ? intervals->tuner.overrun_ns : 0;
    monitor_attend(team, overrun_ns);
    monitor_watch_from(&team->call, regul_now_ns(), overrun_ns, folded);
}

static void end_interval(struct team *team)
{
    struct call *call = &team->call;
    int64_t now_ns = regul_now_ns();
    if (call->intervals) {
        bool overran = monitor_watch_end(call);
        if (overran)
            turns_finish(team);
        if (regul_tuner_add(&call->intervals->tuner, count_interval(team, now_ns), 1, now_ns) || overran)
            pacing_conclude(team, call->intervals, true, overran, now_ns);
    } else if (may_begin(team, now_ns)) {
        call->intervals = region_intervals(call->region);
    }
    if (call->intervals)
        begin_interval(team, call->intervals, now_ns);
}

void interval_lead(struct team *team)
{
    struct call *call = &team->call;
    struct caller_state caller = caller_save();
    call->contended = process.contended;
    if (call->barriers % INTERVAL_BARRIERS == 0)
        end_interval(team);
    else if (call->way == REGUL_WAY_PARALLEL && !team->pins.cores)
        change_waits(team, plan_unfolded_waits(call->region));
    caller_restore(caller);
}
