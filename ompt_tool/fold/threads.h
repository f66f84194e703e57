/* regul's own threads within the program, and how they wait. Nothing here changes errno, and the waits
 * use no thread-local data. */
#ifndef REGUL_TOOL_FOLD_THREADS_H
#define REGUL_TOOL_FOLD_THREADS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a thread that takes none of the program's signals. It is detached if thread is NULL. */
bool thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *argument);

/* Sleeps while the word holds the value, and may wake early. A timeout of 0 means none. */
void futex_wait(atomic_uint *word, unsigned value, int64_t timeout_ns);
void futex_wake(atomic_uint *word);

void thread_nap(int64_t duration_ns);

/* Returns whether the word changed. If spinning is wanted and the machine is not crowded, it tries for a
 * while. */
bool spin_while_equal(atomic_uint *word, unsigned value, bool wanted);

/* Whether the calling thread's stack is too small for regul's own work. */
bool thread_is_cramped(void);

#endif
