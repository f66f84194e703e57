/* Whether the machine has the memory for another job. */
#ifndef REGUL_DAEMON_SCHED_MEMORY_H
#define REGUL_DAEMON_SCHED_MEMORY_H

#include <stdint.h>
#include <sys/types.h>

int64_t memory_total_bytes(void);

/* What the kernel calls available, within the limits of the daemon's cgroup. */
int64_t memory_available_bytes(void);

/* What is left of that for one of this user's jobs, after the reserve and what started jobs have yet to use.
 * The caller holds the board's lock. */
int64_t memory_free_for(uid_t uid, int64_t available_bytes);

#endif
