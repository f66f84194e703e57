/* How an MPI function is wrapped for balancing. A wrapper first waits, by polling, until the call can end,
 * and so lets the rank sleep. Where MPI allows it, the program's own call then follows unchanged. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "libregul/base/util.h"
#include "libregul/policy/polling.h"
#include "ompt_tool/mpi/wrap.h"

/* NULL unless MPI runs and the rank is balanced. */
extern const struct regul_balancer *balancer;

extern pthread_t balance_main_thread; /* that has started MPI */
extern atomic_int balance_windows;

static inline bool balance_is_main_thread(void)
{
    return pthread_equal(pthread_self(), balance_main_thread);
}

/* MPI_Wait, for a request of the wrappers' own. */
int balance_wait(MPI_Request *request);

/* Lets MPI move messages. */
void balance_progress(void);

/* Whether a call of the function with that rate should poll, and not go straight to MPI. */
static inline bool balance_polls(struct regul_call_rate *rate)
{
    if (!balancer || balance_windows > 0)
        return false;
    return !balance_is_main_thread() || !(regul_call_rate_add_untimed(rate) ||
                                          regul_call_rate_add(rate, regul_clock_ns(CLOCK_MONOTONIC_COARSE)));
}

/* Defines a wrapper. Its body follows, and may pass &rate_NAME to balance_polls. */
#define BALANCED(name, parameters)                                                                           \
    static int balanced_##name parameters;                                                                   \
    static struct regul_call_rate rate_##name __attribute__((unused));                                       \
    static const struct regul_wrapper balanced_entry_##name                                                  \
        __attribute__((used, section("balanced"), aligned(sizeof(void *)))) = {#name, balanced_##name,       \
                                                                               NULL};                        \
    static int balanced_##name parameters
