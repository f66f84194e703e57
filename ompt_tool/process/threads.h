/* Starts regul's own threads within the program, and lets threads wait. Nothing here changes errno. The waits
 * use no thread-local data, so they work with another thread's thread pointer. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A thread of regul's own. It blocks all signals. It has a small stack, and must not call malloc, which would
 * reserve an arena of 64 MiB for it. */
struct own_thread {
    pthread_t handle;
    atomic_uint tid;
    atomic_bool ended;
    void *stack; /* NULL unless it has been started and not yet joined */
    void (*main)(void *);
    void *argument;
};

/* The memory that each takes. thread_prepare sets it, and calls the dynamic loader to do so. */
extern size_t thread_stack_bytes;
void thread_prepare(void);

bool thread_start(struct own_thread *thread, const char *name, void (*main)(void *), void *argument);

/* Waits until the thread has ended and no longer counts towards any limit. Gives up after a second, and
 * returns false. Once regul has stood down, only the main thread also frees the stack. */
bool thread_join(struct own_thread *thread);

/* Whether a thread of the process has a real-time policy. The caller's id may be given as 0. */
bool thread_is_realtime(pid_t tid);

/* Sleeps while the word holds the value, and may wake early. A timeout of 0 means none. */
void futex_wait(atomic_uint *word, unsigned value, int64_t timeout_ns);
void futex_wake(atomic_uint *word);

void thread_sleep(int64_t duration_ns);

/* Does nothing once regul has stood down, since a filter may then forbid it. */
void thread_yield(void);

/* One wait by spinning. It starts zeroed. */
struct spin {
    unsigned rounds;
    int64_t began_ns;
    bool over;
};

/* Pauses for a moment. Returns false once the wait has lasted limit_ns, or other programs compete for the
 * cores. The caller should then sleep. */
bool spin_again(struct spin *spin, int64_t limit_ns);

/* Returns the size of a thread's stack and its lowest address, or 0 if they are unknown. */
size_t thread_stack(pthread_t thread, void **bottom);

/* Whether the calling thread's stack is too small for regul's own work. */
bool thread_has_small_stack(void);
