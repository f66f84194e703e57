/* Planted delays. A busy machine stretches them, so each returns what it took, for the test to compare with.
 */
#ifndef REGUL_TESTS_DELAY_H
#define REGUL_TESTS_DELAY_H

#include <time.h>

#define CALLED __attribute__((noinline))

/* After a call, it keeps the caller on the stack. */
#define NO_TAIL_CALL() __asm__ volatile("")

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double doze(int milliseconds)
{
    double began = seconds_on(CLOCK_MONOTONIC);
    if (milliseconds)
        nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    return seconds_on(CLOCK_MONOTONIC) - began;
}

/* The kernel's own name for the thread's CPU clock. CLOCK_THREAD_CPUTIME_ID would bar carry. */
#define KERNEL_THREAD_CLOCK (-2)

static inline void burn(int microseconds)
{
    double until = seconds_on(KERNEL_THREAD_CLOCK) + microseconds * 1e-6;
    while (seconds_on(KERNEL_THREAD_CLOCK) < until)
        continue;
}

#endif
