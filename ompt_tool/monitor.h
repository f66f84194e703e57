/* A thread that watches what no call can see for itself: a folded call that overruns, serial phases, other
 * programs, the daemon and the switch. It starts with the first team of two and ends with the last team. */
#ifndef REGUL_MONITOR_H
#define REGUL_MONITOR_H

#include "ompt_tool/team.h"

/* Has the monitor watch the team's next call, which overruns after that time, or never if it is 0. Returns
 * false if the thread cannot be started. */
bool monitor_attend(struct team *team, int64_t overrun_ns);

/* Has it look at once, if it runs. */
void monitor_nudge(void);

void monitor_after_fork(void);

#endif
