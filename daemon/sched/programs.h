/* The daemon's end of the regulated programs' sockets. The caller holds the board's lock. */
#ifndef REGUL_DAEMON_SCHED_PROGRAMS_H
#define REGUL_DAEMON_SCHED_PROGRAMS_H

#include "daemon/sched/state.h"

/* Returns false if there are no descriptors left to accept with. */
bool programs_accept(int listener_fd);

/* Reads what has arrived, and frees a program that has gone or that speaks nonsense. */
void programs_read(struct program *program);

/* Sends an offer if it is news. One that does not fit goes with a later call. */
void programs_offer(struct program *program, const struct regul_offer *offer);

/* Measures each program against its claims, and drops the dead. Returns their CPU time since the last call.
 */
int64_t programs_tick(void);

/* A program's claim, cut down to what its use of the CPU bears out. */
struct regul_claim programs_believed_claim(const struct program *program);

#endif
