/* Decisions at barriers, for a call that lasts long. Each stretch of sixty barriers is judged as if it were a
 * call of a region of its own, and is folded by turns, which can begin and end anywhere. */
#ifndef REGUL_TOOL_CONTROL_BARRIER_INTERVAL_H
#define REGUL_TOOL_CONTROL_BARRIER_INTERVAL_H

#include "ompt_tool/control/process.h"
#include "ompt_tool/fold/team.h"

/* The usual time steps, of up to six barriers, fit in whole. */
#define INTERVAL_BARRIERS 60

void interval_lead(struct team *team);
void interval_follow(struct team *team);

/* Every thread calls this before it waits at the runtime's own barrier. */
static inline void interval_barrier(void)
{
    struct thread_slot *slot = self.slot;
    if (self.share || !self.inside || !slot)
        return;
    struct team *team = slot->team;
    if (slot == team->slots[0] &&
        (++team->call.barriers % INTERVAL_BARRIERS == 0 || team->call.contended != process.contended))
        interval_lead(team);
    if (self.midway != atomic_load_explicit(&team->launch.midway, memory_order_relaxed))
        interval_follow(team);
}

/* Ends the last stretch of a call. */
void interval_close(struct team *team, int64_t now_ns);

#endif
