#include "ompt_tool/control/barrier_interval.h"

#include "libregul/sys/topology.h"
#include "libregul/base/util.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/control/pacing.h"
#include "ompt_tool/control/plan.h"

/* Shorter calls come often enough to be judged whole. */
#define LONG_CALL_NS (100 * REGUL_MS)
#define FIRST_STRETCH_AFTER_NS (5 * REGUL_MS)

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

void stretch_follow(struct team *team)
{
    self.midway = team->launch.midway;
    if (self.midway)
        runtime_set_waits(team->runtime, self.midway & ((1U << WAITS_BITS) - 1), team->usual_waits);
}

/* The call's end counts all its time on all its cores. */
static int64_t count_stretch(const struct team *team, int64_t now_ns)
{
    const struct region *stretches = team->call.stretches;
    int64_t stretch_ns = now_ns - team->call.watched_from_ns;
    int64_t freed_ns = team->pins.cores ? stretch_ns * MAX(stretches->full_cores - team->pins.cores, 0) : 0;
    stretches->ledger->freed_ns += freed_ns;
    stretches->ledger->core_ns -= freed_ns;
    return stretch_ns;
}

void stretch_close(struct team *team, int64_t now_ns)
{
    if (team->call.stretches)
        count_stretch(team, now_ns);
    team->launch.midway = 0;
    team->call.repeatable = false;
}

static bool may_begin(const struct team *team, int64_t now_ns)
{
    const struct call *call = &team->call;
    const struct region *region = call->region;
    int64_t age_ns = now_ns - call->began_ns, expected_ns = region->judge.expected_ns;
    if (!call->timed || call->way != REGUL_WAY_PARALLEL || call->size <= 1 || call->size != region->request ||
        team->runtime->spins)
        return false;
    if (process.shuffle_seed)
        return !region->exempt && !region->beyond_limit;
    return !call->forced && !call->trial && pacing_may_fold(team, region) &&
           age_ns >= (expected_ns > 0 && expected_ns < LONG_CALL_NS ? LONG_CALL_NS : FIRST_STRETCH_AFTER_NS);
}

static void begin_stretch(struct team *team, struct region *stretches, int64_t now_ns)
{
    struct plan plan = plan_make(team, stretches);
    claims_call(team, stretches, plan_claim(team, &plan), plan.trial, now_ns);
    bool folded = plan.folded && plan.cores < process.machine.cpus && !team->pins.refused;
    if (folded) {
        if (plan.cores > 1)
            regul_topology_load(&process.machine.allowed);
        turns_gather(team, plan.cores, team->call.size);
    } else {
        turns_disband(team);
    }
    change_waits(team, folded ? WAITS_ASLEEP : plan_unfolded_waits(stretches));
    if (!plan.trial)
        stretches->ledger->way = folded ? REGUL_WAY_TURNS : REGUL_WAY_PARALLEL;
    int64_t overrun_ns = folded ? stretches->judge.overrun_ns : 0;
    monitor_attend(team, overrun_ns);
    monitor_watch_from(&team->call, regul_now_ns(), overrun_ns, folded);
}

static void end_stretch(struct team *team)
{
    struct call *call = &team->call;
    int64_t now_ns = regul_now_ns();
    if (call->stretches) {
        bool overran = monitor_watch_end(call);
        if (overran)
            turns_finish(team);
        if (regul_judge_add(&call->stretches->judge, count_stretch(team, now_ns), 1, now_ns) || overran)
            pacing_conclude(team, call->stretches, true, overran, now_ns);
    } else if (may_begin(team, now_ns)) {
        call->stretches = region_stretches(call->region);
    }
    if (call->stretches)
        begin_stretch(team, call->stretches, now_ns);
}

void stretch_lead(struct team *team)
{
    struct call *call = &team->call;
    struct caller_state caller = caller_save();
    call->crowded = process.crowded;
    if (call->barriers % STRETCH_BARRIERS == 0)
        end_stretch(team);
    else if (call->way == REGUL_WAY_PARALLEL && !team->pins.cores)
        change_waits(team, plan_unfolded_waits(call->region));
    caller_restore(caller);
}
