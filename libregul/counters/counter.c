#include "libregul/counters/counter.h"

#include <errno.h>
#include <string.h>

#include "libregul/sys/core_kinds.h"

int regul_counter_open(struct regul_counter *counter, const char *name)
{
    bool kernel = regul_kernel_event_parse(name, &(struct perf_event_attr){0});
    int result = kernel ? regul_kernel_event_open(&counter->kernel, name)
                        : regul_papi_event_open(&counter->papi, name);
    counter->source = result < 0 ? REGUL_COUNTER_CLOSED : kernel ? REGUL_COUNTER_KERNEL : REGUL_COUNTER_PAPI;
    return result;
}

int regul_counter_start(struct regul_counter *counter)
{
    return counter->source == REGUL_COUNTER_KERNEL ? regul_kernel_event_start(&counter->kernel)
           : counter->source == REGUL_COUNTER_PAPI ? regul_papi_event_start(&counter->papi)
                                                   : -EBADF;
}

int64_t regul_counter_stop(struct regul_counter *counter)
{
    return counter->source == REGUL_COUNTER_KERNEL ? regul_kernel_event_stop(&counter->kernel)
           : counter->source == REGUL_COUNTER_PAPI ? regul_papi_event_stop(&counter->papi)
                                                   : -EBADF;
}

void regul_counter_close(struct regul_counter *counter)
{
    if (counter->source == REGUL_COUNTER_KERNEL)
        regul_kernel_event_close(&counter->kernel);
    if (counter->source == REGUL_COUNTER_PAPI)
        regul_papi_event_close(&counter->papi);
    counter->source = REGUL_COUNTER_CLOSED;
}

int regul_counter_try(const char *name)
{
    struct regul_counter counter;
    int64_t result = regul_counter_open(&counter, name);
    if (result == 0)
        result = regul_counter_start(&counter);
    if (result == 0)
        result = regul_counter_stop(&counter);
    regul_counter_close(&counter);
    return result < 0 && result != -EAGAIN ? result : 0;
}

bool regul_counter_cpus(const char *name, cpu_set_t *cpus)
{
    struct perf_event_attr attr;
    if (!regul_kernel_event_parse(name, &attr)) {
        if (strstr(name, ":::")) /* as in "sde:::", for PAPI's other components */
            return false;
        attr = (struct perf_event_attr){.type = PERF_TYPE_RAW};
    }
    struct regul_core_kinds kinds;
    regul_core_kinds_read(&kinds);
    return regul_core_kinds_limit(&kinds, attr.type, attr.config, cpus);
}

const char *regul_counter_error(int failure)
{
    switch (-failure) {
    case ENXIO:
        return "no event has that name here";
    case ENOENT:
    case ENODEV:
    case EINVAL:
    case EOPNOTSUPP:
        return "this machine has no such counter";
    case EACCES:
    case EPERM:
        return "it needs kernel.perf_event_paranoid at 2 or less, or CAP_PERFMON";
    case ENOSYS:
        return "the kernel or the container does not offer perf_event_open";
    case ELIBACC:
        return "PAPI cannot be loaded";
    case EBUSY:
        return "the program has its own use for it";
    case EBADF:
        return "the program closed its descriptor";
    case EAGAIN:
        return "other events hold the counters";
    case ENODATA:
        return "it stays at zero under memory traffic";
    case EXDEV:
        return "it counts on only one kind of core";
    default:
        return strerror(-failure);
    }
}
