/* Without PAPI's header no event of PAPI's can be opened. The kernel's events are still counted. */
#include <errno.h>

#include "libregul/counters/papi_event.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int regul_papi_event_open(struct regul_papi_event *event, const char *name)
{
    return -ELIBACC;
}

int regul_papi_event_start(struct regul_papi_event *event)
{
    return -ELIBACC;
}

int64_t regul_papi_event_stop(struct regul_papi_event *event)
{
    return -ELIBACC;
}

void regul_papi_event_close(struct regul_papi_event *event)
{
}

void regul_papi_event_forget(struct regul_papi_event *event)
{
}

const char *regul_papi_cpu_problem(void)
{
    return "regul was built without PAPI";
}
