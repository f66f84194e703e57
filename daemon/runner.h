/* Moves jobs between the queue and their keepers, in the queue's thread and from within the state folder.
 *
 * A job is marked started on disk before its keeper exists, and the keeper marks its own record before the
 * job runs. So for any started job, either a keeper answers on its socket, or its record says all there is to
 * know: it ended, it never ran, or it is lost. No job runs twice. */
#ifndef REGUL_DAEMON_RUNNER_H
#define REGUL_DAEMON_RUNNER_H

#include <stdbool.h>
#include <stdint.h>

/* Jobs get open_files as their soft limit. */
void runner_open(int64_t open_files);

/* Adopts keepers, books ended jobs, tells the scheduler what is ready, and starts a job if it asks for one.
 * Sets *changed if a job ended. Returns the time until it should be called again at the latest. */
int64_t runner_step(bool *changed);

/* Removes the files and cgroups that a killed daemon or keeper left behind. */
void runner_sweep(void);

#endif
