/* The perf_event_open system call, for which libc has no wrapper. This header does not include the kernel's
 * perf_event.h, so it can be used beside libpfm's, which clashes with that one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct perf_event_attr;

/* The arguments are those of perf_event_open(2). Returns a close-on-exec descriptor, or -errno with errno
 * set too. */
int regul_perf_open(struct perf_event_attr *attr, pid_t thread, int cpu, int leader_fd);

/* Reads kernel.perf_event_paranoid. Returns false, with a level of 0, if the kernel has no such setting. */
bool regul_perf_paranoia(long *level);
