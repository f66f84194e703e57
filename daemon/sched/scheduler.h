/* The loop that hears programs and keepers and shares out the cores. */
#ifndef REGUL_DAEMON_SCHED_SCHEDULER_H
#define REGUL_DAEMON_SCHED_SCHEDULER_H

/* Returns when the board is quitting, or when owner_fd, unless it is negative, reaches its end. */
void scheduler_run(int listener_fd, int owner_fd);

#endif
