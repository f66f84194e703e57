/* The CPUs, threads and memory that regul may use in this process. Any thread may call these. */
#pragma once

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A bound thread's mask holds only some of the process's CPUs, so each team adds those of its threads. */
void resources_add_cpus(const cpu_set_t *cpus);

/* Replaces them. */
void resources_set_cpus(const cpu_set_t *cpus);

/* The monitor sets the flag now and then, and a master then reads the quota again. The monitor must not open
 * a file itself, since it would take the lowest descriptor from under the program. */
extern atomic_bool resources_quota_is_due;
void resources_read_quota(void);

/* Whether regul may map that much more memory. See libregul/sys/limits.h. */
bool resources_allow_memory(int64_t bytes);

/* Whether the process may have that many more threads or children, and still stay well within its limits. */
bool resources_allow_tasks(int count);

/* Finds the machine's slow cores, unless that is done. */
void resources_find_slow_cpus(void);

/* Loads the rest of its topology too, unless that is done or memory is short. */
void resources_load_topology(void);

void resources_after_fork(void);
