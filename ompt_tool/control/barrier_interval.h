/* Decisions at barriers, for a call that lasts long. Each stretch of sixty barriers is judged as if it were a
 * call of a region of its own, and is folded by turns, which can begin and end anywhere. */
#ifndef REGUL_TOOL_CONTROL_BARRIER_INTERVAL_H
#define REGUL_TOOL_CONTROL_BARRIER_INTERVAL_H

#include "ompt_tool/control/process.h"
#include "ompt_tool/fold/team.h"

/* The usual time steps, of up to six barriers, fit in whole. */
#define STRETCH_BARRIERS 60

void stretch_lead(struct team *team);
void stretch_follow(struct team *team);

/* Every thread calls this before it waits at the runtime's own barrier. */
static inline void stretch_barrier(void)
{
    struct seat *seat = self.seat;
    if (self.share || !self.inside || !seat)
        return;
    struct team *team = seat->team;
    if (seat == team->seats[0] &&
        (++team->call.barriers % STRETCH_BARRIERS == 0 || team->call.crowded != process.crowded))
        stretch_lead(team);
    if (self.midway != atomic_load_explicit(&team->launch.midway, memory_order_relaxed))
        stretch_follow(team);
}

/* Ends the last stretch of a call. */
void stretch_close(struct team *team, int64_t now_ns);

#endif
