/* Builds a new queue from what can be read of a damaged one, or of a backup. The caller holds the lock on the
 * state folder, which is the current folder. The source is only read, and the old queue is kept under another
 * name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The backup is NULL for the damaged queue itself. The new queue is drained for this uid, or for EVERYBODY,
 * because damage within a command cannot be noticed, and a job of a backup may have run since. It prints what
 * it did, and returns false after printing why it could not. */
bool salvage_queue(const char *backup, int64_t drained_uid);
