/* Records the time for which a thread is in a taskwait, or at the end of a taskgroup, and has no task to run.
 * The tasks that it does run there count as its own work, so that recursive tasks do not deepen the call
 * tree. */
#pragma once

#include <stdbool.h>

/* Returns false if the thread is not being recorded. */
bool record_task_wait_begin(void);

/* Call it when the wait is over, and before a task runs. Returns whether the thread was waiting. */
bool record_task_wait_end(void);
