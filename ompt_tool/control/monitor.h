/* A thread that watches what no call can see for itself: a folded call that overruns, serial phases, other
 * programs, the daemon and the switch. It starts with the first team of two and ends with the last team. */
#ifndef REGUL_TOOL_CONTROL_MONITOR_H
#define REGUL_TOOL_CONTROL_MONITOR_H

#include "ompt_tool/fold/team.h"

/* Has the monitor watch the team's next call, which overruns after that time, or never if it is 0. Returns
 * false if the thread cannot be started. */
bool monitor_attend(struct team *team, int64_t overrun_ns);

/* Has it look at once, if it runs. */
void monitor_nudge(void);

/* Shows the monitor a new call, or a new stretch of one. It steps in if a folded one overruns. */
static inline void monitor_watch_from(struct call *call, int64_t now_ns, int64_t overrun_ns, bool folded)
{
    atomic_store_explicit(&call->overrun_ns, overrun_ns, memory_order_relaxed);
    atomic_store_explicit(&call->watched_from_ns, now_ns, memory_order_relaxed);
    unsigned count = (atomic_load_explicit(&call->state, memory_order_relaxed) | (CALL_NEXT - 1)) + 1;
    /* Releases the call's fields to the monitor. */
    atomic_store_explicit(&call->state, count | CALL_RUNNING | (folded ? CALL_FOLDED : 0),
                          memory_order_release);
}

/* Returns whether the monitor has stepped in. */
static inline bool monitor_watch_end(struct call *call)
{
    unsigned state = atomic_load_explicit(&call->state, memory_order_relaxed);
    if (state & CALL_FOLDED)
        return atomic_exchange(&call->state, state & ~(CALL_NEXT - 1)) & CALL_OVERRAN;
    atomic_store_explicit(&call->state, state & ~(CALL_NEXT - 1), memory_order_relaxed);
    return false;
}

/* Looks for a crowd before the first region, and before the monitor runs. */
void monitor_sample_first(void);

void monitor_after_fork(void);

#endif
