/* The monitor is a thread of regul's own. It notices what a call cannot notice for itself: overruns and
 * serial phases (see watch.h), competing programs, the daemon's offers, and 'regul disable'. It starts with
 * the first team of two threads, and ends with the last master. */
#pragma once

#include "ompt_tool/control/watch.h"

/* Makes sure that the monitor ticks fast enough for a call that overruns after that time, or never if it is
 * 0. Returns false if the thread cannot be started. */
bool monitor_request(struct watch *watch, int64_t overrun_ns);

/* Makes the monitor tick at once, if it runs. */
void monitor_wake(void);

/* Looks for competing programs before the first region, when the monitor does not run yet. */
void monitor_sample_first(void);

void monitor_after_fork(void);
