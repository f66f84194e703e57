/* Judges which jobs are heavy on memory: by their cache misses where the machine counts them, and otherwise
 * by the slowdown that memory-bound programs report beside them. The caller holds the board's lock. */
#ifndef REGUL_DAEMON_SCHED_TRAFFIC_H
#define REGUL_DAEMON_SCHED_TRAFFIC_H

#include "daemon/sched/state.h"

void traffic_count(struct job *job, int64_t cache_misses, int64_t run_ns);

/* Accounts for a stretch of time in which the claims and the running jobs were as they are now. */
void traffic_watch(int64_t elapsed_ns);

#endif
