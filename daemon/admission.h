/* Whether a user may start another job, given the free memory and the started jobs. Main thread only. */
#pragma once

#include "daemon/sched/users.h"

/* What the memory limits of a cgroup and its ancestors leave, counting the page cache as free. It reads both
 * cgroup versions, and returns INT64_MAX if there is no limit. */
int64_t admission_cgroup_free_bytes(const char *folder);

/* MemAvailable, or less under a cgroup limit. It reads files, so call it without the state lock. */
int64_t admission_available_bytes(void);

/* Whether a job fits into what is available, after the reserve and after what started jobs have yet to use.
 * Needs the state lock. */
bool admission_has_memory(const struct user *user, int64_t job_bytes, int64_t available_bytes);

/* Stopped jobs keep their memory, so a user may have only so many that want a core. Those that sleep or are
 * held have a much higher limit, and are bounded mainly by their memory. Needs the state lock. */
bool admission_has_slot(const struct user *user);
