/* Who may submit jobs, and the limits that a job takes over from its submitter. Main thread only, with the
 * state folder as the current folder. */
#pragma once

#include "daemon/queue/store.h"

/* Call it before the queue is opened. A system daemon that has no queue, and no settings that the first
 * release could have read, is a new installation, and from then on refuses service accounts unless it is told
 * otherwise. */
void submitters_open(void);

/* Returns NULL, or why the caller may not submit. */
const char *submitters_refusal(const struct caller *caller);

/* Asks the kernel for the caller's resource limits and nice value. Returns false if its process has gone. */
bool submitters_read_limits(const struct caller *caller, struct job_limits *limits);
