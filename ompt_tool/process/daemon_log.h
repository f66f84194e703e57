/* Keeps, for a recorded run's timeline, what the process claimed and what the daemon ran beside it. Any
 * thread may call these. They neither block, allocate nor make a system call, so the monitor may too. */
#pragma once

#include "libregul/store/live_timeline.h"

/* Names the track to write, or NULL for none. No other thread may be using the last one. */
void daemon_log_begin(struct live_track *track);

/* The levels hold from that time on. It does nothing while another thread is in it. */
void daemon_log_set(struct live_levels levels, int64_t now_ns);
