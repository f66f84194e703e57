/* Notices that the queue is older than the rest of the state folder, because a backup was put back, or
 * because the queue or its journal was deleted or damaged. Main thread only. */
#pragma once

#include <stdint.h>

/* Call it after db_open. No job number is then used again, and no job whose log exists runs again. If other
 * jobs may have run too, it drains the queue for this uid, or for EVERYBODY. Returns NULL, or the queue's
 * error. */
const char *rollback_mend(int64_t drained_uid);
