/* Starts regul's own threads within the program, and lets threads wait. Nothing here changes errno. The waits
 * use no thread-local data, so they work with another thread's thread pointer. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts a thread that blocks all signals. It is detached if thread is NULL. */
bool thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *argument);

/* Sleeps while the word holds the value, and may wake early. A timeout of 0 means none. */
void futex_wait(atomic_uint *word, unsigned value, int64_t timeout_ns);
void futex_wake(atomic_uint *word);

void thread_sleep(int64_t duration_ns);

/* Returns whether the word has changed. If spinning is wanted and no other program competes for the cores, it
 * waits a short time for that. */
bool spin_while_equal(atomic_uint *word, unsigned value, bool wanted);

/* Returns the size of a thread's stack and its lowest address, or 0 if they are unknown. */
size_t thread_stack(pthread_t thread, void **bottom);

/* Whether the calling thread's stack is too small for regul's own work. */
bool thread_has_small_stack(void);
