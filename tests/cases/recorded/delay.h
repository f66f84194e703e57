/* Delays of known length. A busy machine lengthens a sleep, so timed_sleep returns the time that it took. */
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

static inline double timed_sleep(int milliseconds)
{
    double began = seconds_on(CLOCK_MONOTONIC);
    if (milliseconds)
        nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
    return seconds_on(CLOCK_MONOTONIC) - began;
}

/* Uses that much of the thread's CPU time. */
static inline void burn(int microseconds)
{
    double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + microseconds * 1e-6;
    while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < until)
        continue;
}

#endif
