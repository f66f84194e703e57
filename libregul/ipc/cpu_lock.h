/* A lock on a set of CPUs, among one user's processes on this machine. It is made of locks on the bytes of a
 * file, so the kernel frees it when its holder ends, and a child does not inherit it. */
#pragma once

#include <sched.h>
#include <stdint.h>

#include "libregul/base/descriptor.h"

/* It starts zeroed. */
struct regul_cpu_lock {
    struct regul_descriptor file;
    off_t offset; /* of the progress, whose first byte is the lock. Each process that has it open shares a
                     lock on the next */
};

/* Opens the lock unless it is open. Returns whether another process has it open too. */
bool regul_cpu_lock_join(struct regul_cpu_lock *lock, const cpu_set_t *cpus);

/* Returns false if another process holds the lock. If the file cannot be locked at all, nobody holds it. */
bool regul_cpu_lock_try(const struct regul_cpu_lock *lock);

/* The holder stores a new number now and then, to show that it is making progress. The second reads that. */
void regul_cpu_lock_set_progress(const struct regul_cpu_lock *lock, int64_t progress);
int64_t regul_cpu_lock_progress(const struct regul_cpu_lock *lock);

void regul_cpu_lock_release(const struct regul_cpu_lock *lock);

/* Releases and closes it. */
void regul_cpu_lock_leave(struct regul_cpu_lock *lock);
