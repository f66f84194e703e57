/* Starts queued jobs, reconnects to their supervisors after a restart, and writes their results to the queue.
 * Only the main thread calls it, with the state folder as its current folder.
 *
 * No job runs twice. The queue marks a job as started before its supervisor exists, and the supervisor marks
 * its record file before the job runs. So for each started job, either a supervisor answers on its socket, or
 * the record file tells whether the job ended, never ran, or is lost. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Jobs get open_files as their soft RLIMIT_NOFILE. */
void dispatch_open(int64_t open_files);

/* Records the jobs that have ended, tells the scheduler which are ready, and starts those that it asks for.
 * Sets *changed if a job may have ended. Returns the longest time to wait before the next call. */
int64_t dispatch_step(bool *changed);

/* Why no job can be started at present, such as a full disk, or NULL. */
const char *dispatch_problem(void);

/* Removes the files and cgroups that a killed daemon or supervisor left behind. */
void dispatch_remove_leftovers(void);
