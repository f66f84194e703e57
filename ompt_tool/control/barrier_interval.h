/* Tunes a long call while it runs. Each interval of INTERVAL_BARRIERS barriers is planned, watched and timed
 * like a call of a region of its own. It is folded by turns, since those can begin and end anywhere. */
#pragma once

#include "ompt_tool/control/regulator.h"
#include "ompt_tool/process/process.h"

/* Ends an interval and begins the next, or else adapts the threads' waits to a change in contention. */
void interval_master_at_barrier(struct regulator *regulator);

/* Every thread calls this before it waits at the runtime's own barrier. */
static inline void interval_at_barrier(void)
{
    struct thread_slot *slot = self.slot;
    if (self.share || !self.inside || !slot)
        return;
    struct team *team = slot->team;
    if (slot == team->pool.slots[0] && (++team->call.barriers % INTERVAL_BARRIERS == 0 ||
                                        regulator_of(team)->current.contended != system_state.contended))
        interval_master_at_barrier(regulator_of(team));
    if (self.wait_change != atomic_load_explicit(&team->launch.wait_change, memory_order_relaxed))
        team_apply_wait_change(team);
}

/* The master calls this at the end of a call that had intervals, or whose waits were changed. */
void interval_end_call(struct regulator *regulator, int64_t now_ns);
