/* A lock on a set of CPUs, among one user's processes on this machine. It is a lock on one byte of an empty
 * file, so the kernel frees it when its holder ends, and a child does not inherit it. */
#pragma once

#include <sched.h>

#include "libregul/base/descriptor.h"

/* Returns false if there is no file that only this user can reach. */
bool regul_cpu_lock_open(struct regul_descriptor *file);

/* Returns false if another process holds the lock. If the file cannot be locked at all, nobody holds it. */
bool regul_cpu_lock_try(const struct regul_descriptor *file, const cpu_set_t *cpus);

void regul_cpu_lock_release(const struct regul_descriptor *file);
