/* The monitor is a thread of regul's own. It notices what a call cannot notice for itself: overruns and
 * serial phases (see watch.h), competing programs, the daemon's offers, other ranks, changes of the CPUs, and
 * 'regul disable'. It starts with the first team of two threads, and ends with the last master, or when regul
 * stands down. */
#pragma once

#include "ompt_tool/control/watch.h"

/* Makes sure that the monitor ticks fast enough for a call that overruns after that time, or never if it is
 * 0. Returns false if there is no monitor, and regul has stood down. No call may then be folded. */
bool monitor_request(struct watch *watch, int64_t overrun_ns);

/* Ends the thread and waits for that, if no team has a master or regul has stood down. In the second case
 * regulation is withdrawn first. */
void monitor_stop_if_unused(void);

bool monitor_is_running(void);

/* Looks for competing programs before the first region, when the monitor does not run yet. */
void monitor_sample_first(void);

void monitor_after_fork(void);
