/* A library that has its own use for PAPI, from starting it to shutting it down. */
#include <papi.h>

long long count_around(void (*work)(void));

/* Returns what the simulated counter counted during the work, or -1. */
long long count_around(void (*work)(void))
{
    int set = PAPI_NULL;
    long long before, after;
    if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set) != PAPI_OK ||
        PAPI_add_named_event(set, "sde:::simulated::BYTES") != PAPI_OK || PAPI_start(set) != PAPI_OK ||
        PAPI_read(set, &before) != PAPI_OK)
        return -1;
    work();
    if (PAPI_stop(set, &after) != PAPI_OK)
        return -1;
    PAPI_shutdown();
    return after - before;
}
