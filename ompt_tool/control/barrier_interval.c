#include "ompt_tool/control/barrier_interval.h"

#include "libregul/base/util.h"
#include "ompt_tool/control/plan.h"
#include "ompt_tool/control/statistics.h"
#include "ompt_tool/control/tuning.h"

/* Shorter calls come often enough to be tuned whole. */
#define LONG_CALL_NS (100 * REGUL_MS)
#define FIRST_INTERVAL_AFTER_NS (5 * REGUL_MS)

static bool needs_intervals(const struct regulator *regulator, int64_t now_ns)
{
    const struct call *call = &regulator->team.call;
    const struct current_call *current = &regulator->current;
    const struct region *region = current->region;
    int64_t age_ns = now_ns - current->began_ns, expected_ns = region->tuner.expected_ns;
    if (!current->timed || call->way != REGUL_WAY_PARALLEL || call->size <= 1 ||
        call->size != region->request || regulator->team.runtime->spins)
        return false;
    if (process.shuffle_seed)
        return !region->exempt && !region->beyond_limit;
    return !call->forced && !current->trial && tuning_may_fold(regulator, region) &&
           age_ns >= (expected_ns > 0 && expected_ns < LONG_CALL_NS ? LONG_CALL_NS : FIRST_INTERVAL_AFTER_NS);
}

static void begin_interval(struct regulator *regulator, struct region *intervals)
{
    struct plan plan = plan_make(regulator, intervals);
    plan_apply(regulator, intervals, &plan);
    if (!plan.trial)
        intervals->stats->way = plan.way;
    int64_t now_ns = regul_now_ns();
    if (plan.timed)
        regul_tuner_add_set_up(&intervals->tuner, NULL, false, now_ns - plan.now_ns);
    watch_begin(&regulator->watch, now_ns, plan.overrun_ns, plan.way == REGUL_WAY_TURNS);
}

/* Returns the interval's length. */
static int64_t count_interval(const struct regulator *regulator, int64_t now_ns)
{
    const struct region *intervals = regulator->current.intervals;
    int64_t length_ns = now_ns - regulator->watch.began_ns;
    int cores = regulator->team.pins.cores;
    statistics_add_interval(intervals, length_ns, cores ? MAX(intervals->full_cores - cores, 0) : 0);
    return length_ns;
}

static void end_interval(struct regulator *regulator, struct region *intervals, int64_t now_ns)
{
    bool overran = watch_end(&regulator->watch);
    if (overran)
        turns_unpin_master(&regulator->team.pins);
    tuning_add(regulator, intervals,
               &(struct timing){count_interval(regulator, now_ns), now_ns, 1, overran, false});
}

void interval_master_at_barrier(struct regulator *regulator)
{
    struct team *team = &regulator->team;
    struct current_call *current = &regulator->current;
    struct caller_state caller = caller_save();
    bool was_contended = current->contended, was_member = gang_is_member(regulator);
    current->contended = system_state.contended;
    if (current->contended || was_contended || was_member)
        gang_at_barrier(regulator);
    if (team->call.barriers % INTERVAL_BARRIERS == 0) {
        int64_t now_ns = regul_now_ns();
        if (current->intervals)
            end_interval(regulator, current->intervals, now_ns);
        else if (needs_intervals(regulator, now_ns))
            current->intervals = region_intervals(current->region);
        if (current->intervals)
            begin_interval(regulator, current->intervals);
    }
    bool changed = current->contended != was_contended || gang_is_member(regulator) != was_member;
    if (changed && !team->pins.cores && (team->call.way == REGUL_WAY_PARALLEL || gang_is_member(regulator)))
        team_change_waits_mid_call(team, plan_unfolded_waits(regulator, current->region));
    caller_restore(caller);
}

void interval_end_call(struct regulator *regulator, int64_t now_ns)
{
    if (regulator->current.intervals)
        count_interval(regulator, now_ns);
    regulator->team.launch.wait_change = 0;
    regulator->current.repeatable = false;
}
