/* Decides which jobs are heavy users of memory bandwidth. Only the scheduler thread calls it, with the state
 * lock held. */
#pragma once

#include "daemon/sched/jobs.h"

/* Classifies a job whose cache misses the hardware counts. */
void bandwidth_classify_by_misses(struct job *job);

/* Classifies the other running jobs by the slowdown that memory-bound programs report. elapsed_ns is the time
 * since the last call, during which neither the claims nor the set of running jobs changed. */
void bandwidth_classify_by_slowdown(int64_t elapsed_ns);
