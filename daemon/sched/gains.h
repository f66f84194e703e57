/* Where further cores add most, by the programs' speedup curves, which may have any shape. Pure. */
#ifndef REGUL_DAEMON_SCHED_GAINS_H
#define REGUL_DAEMON_SCHED_GAINS_H

#include "daemon/sched/policy.h"

#define GAINS_MAX_PROGRAMS 1024

/* The speedup that a claim promises on this many cores. */
double gains_speedup(const struct regul_claim *claim, int cores);

/* Sets each program's extra_cores, at most 'room' in all, for the greatest sum of speedups. Where that would
 * take too long it hands cores out in lots, and leaves the remainder for another call. */
void gains_split(struct policy_program *const *programs, int count, int room);

#endif
