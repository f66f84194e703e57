/* Says whether regul can take threads or memory without coming near a limit that it shares with a program. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most memory that regul may map: a small part of what ulimit -v and -d leave, and ulimit -l after
 * mlockall. Without such a limit it is INT64_MAX. */
int64_t regul_limits_spare_memory(void);

/* Whether that many more threads or processes would still leave the program a margin under ulimit -u and its
 * cgroup's pids.max. It reads several files. After the first call it needs little stack and no malloc, so a
 * signal handler may call it. Not thread-safe: callers must serialize. */
bool regul_limits_allow_tasks(int tasks);
