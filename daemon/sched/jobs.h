/* The daemon's end of the keepers' sockets. The caller holds the board's lock. */
#ifndef REGUL_DAEMON_SCHED_JOBS_H
#define REGUL_DAEMON_SCHED_JOBS_H

#include "daemon/sched/state.h"

/* Puts a keeper's job on the board, which then owns fd. Returns NULL if there is no room. */
struct job *jobs_attach(int fd, int64_t id, uid_t uid);

struct job *jobs_find(int64_t id);

/* Reads the keeper's reports. When it has gone, the job is freed. */
void jobs_read(struct job *job);

/* Runs the job near job->cpu, stops it, or ends it if it is cancelled. An order that is no news is not sent,
 * and one that does not fit goes with a later call. */
void jobs_order(struct job *job, bool run);

/* Asks the keepers for reports. */
void jobs_tick(void);

#endif
