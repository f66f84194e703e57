/* A program that starts PAPI after its first regions, counts with it, and shuts it down before its last. */
#include <papi.h>
#include <sde_lib.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    static long long steps;
    long long counted = 0;
    int events = PAPI_NULL;
    make_calls(checked_region);
    CHECK(PAPI_is_initialized() == PAPI_NOT_INITED);
    papi_sde_register_counter(papi_sde_init("CASE"), "STEPS", PAPI_SDE_RO | PAPI_SDE_DELTA,
                              PAPI_SDE_long_long, &steps);
    CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT &&
          PAPI_create_eventset(&events) == PAPI_OK);
    CHECK(PAPI_add_named_event(events, "sde:::CASE::STEPS") == PAPI_OK && PAPI_start(events) == PAPI_OK);
    make_calls(checked_region);
    steps += 42;
    CHECK(PAPI_stop(events, &counted) == PAPI_OK && counted == 42);
    PAPI_shutdown();
    return run_case(checked_region);
}
