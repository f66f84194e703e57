/* Puts the board before the policy and carries out its answer. The caller holds the board's lock. */
#ifndef REGUL_DAEMON_SCHED_PLAN_H
#define REGUL_DAEMON_SCHED_PLAN_H

void plan_cores(void);

#endif
