/* Decides when a thread that waits in MPI polls, and when it sleeps. MPI moves messages only while it is
 * called, so the thread sleeps briefly and polls in between. A poll that takes long has moved data, and more
 * will follow. Pure: no clock, no I/O, no allocation. */
#pragma once

#include "libregul/policy/backoff.h"

/* A shorter wait is over before another rank could use the core. */
#define REGUL_SHORT_WAIT_NS (100 * REGUL_US)

/* One wait that has lasted longer. Set the first two fields, and zero the rest. */
struct regul_polling {
    int64_t began_ns, awake_until_ns;
    int64_t cheapest_poll_ns;
    int polls; /* since it last slept */
};

/* Adds a poll that found the wait unfinished, with the CPU time that it took. */
void regul_polling_add(struct regul_polling *polling, int64_t cost_ns, int64_t now_ns);

/* Returns how long to sleep now, or 0 to poll again. Sleeping delays the end of the wait, so it begins later
 * if nobody wants the core. */
int64_t regul_polling_sleep_ns(const struct regul_polling *polling, bool core_is_wanted, int64_t now_ns);

/* "woken" says that another rank has ended the sleep, and so may be about to send. */
void regul_polling_wake(struct regul_polling *polling, bool woken, int64_t now_ns);

/* How often one MPI function is called. It starts zeroed. */
struct regul_call_rate {
    int64_t tick_ns;
    int calls; /* in that tick */
    bool dense;
    struct regul_backoff not_dense;
};

void regul_call_rate_end_tick(struct regul_call_rate *rate, int64_t tick_ns);

/* Counts a call, given the time on a clock that ticks every few milliseconds. Returns whether the calls come
 * so densely that none has time to sleep. They should then go straight to MPI, which is faster than polling.
 */
static inline bool regul_call_rate_add(struct regul_call_rate *rate, int64_t tick_ns)
{
    if (tick_ns != rate->tick_ns)
        regul_call_rate_end_tick(rate, tick_ns);
    rate->calls++;
    return rate->dense;
}

/* Even that clock would add to the shortest calls, so most of a dense stream does without it. Returns false,
 * and counts nothing, if this call needs the function above. */
static inline bool regul_call_rate_add_untimed(struct regul_call_rate *rate)
{
    const int calls_per_clock_read = 8;
    bool untimed = rate->dense && rate->calls % calls_per_clock_read != 0;
    rate->calls += untimed;
    return untimed;
}
