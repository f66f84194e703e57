/* Builds a new queue from what can be read of a damaged one, or of a backup. The caller holds the lock on the
 * state folder, which is the current folder. The source is only read, and the old queue is kept under another
 * name. Both functions print what they did, and return false after printing why they could not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool salvage_recover(void);

/* A job of the backup may have run since, so the queue is left drained for this uid, or for EVERYBODY. */
bool salvage_restore(const char *backup, int64_t drained_uid);
