/* Keeps job numbers from being used twice, even if the queue is deleted or an older one is put back. The last
 * number is kept in a file of its own, and the jobs' files show it too. Main thread only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The highest number that the state folder knows of, apart from the queue. */
int64_t numbers_last(void);

/* False in a state folder that is new, or that only the first release has used. */
bool numbers_were_saved(void);

/* Call it after a submission has been committed, and before its numbers are told to anybody. */
void numbers_save(int64_t last_id);
