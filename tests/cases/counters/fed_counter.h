/* A simulated memory counter. It is a software-defined PAPI event that reads the calling thread's
 * fed_bytes, to which the test program adds. */
#ifndef REGUL_TESTS_CASES_COUNTERS_FED_COUNTER_H
#define REGUL_TESTS_CASES_COUNTERS_FED_COUNTER_H

#include <sde_lib.h>

#define FED_EVENT "sde:::simulated::BYTES"

static __thread long long fed_bytes;

static long long read_fed_bytes(void *unused)
{
    (void)unused;
    return fed_bytes;
}

/* Returns the handle under which more counters can be published. They must be "instant" ones, because PAPI
 * keeps the start of a "delta" once for all threads. */
static inline papi_handle_t publish_fed_counter(void)
{
    papi_handle_t handle = papi_sde_init("simulated");
    papi_sde_register_counter_cb(handle, "BYTES", PAPI_SDE_RO | PAPI_SDE_INSTANT, PAPI_SDE_long_long,
                                 read_fed_bytes, NULL);
    return handle;
}

#endif
