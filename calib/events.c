#include "calib/events.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "calib/candidates.h"
#include "calib/native.h"
#include "calib/response.h"
#include "libregul/base/util.h"
#include "libregul/counters/counter.h"
#include "libregul/store/model_file.h"

static const struct calib_candidate_event generic_events[] = {
    {.name = "kernel:cache-misses"},           {.name = "kernel:cache-references"},
    {.name = "kernel:LLC-load-misses"},        {.name = "kernel:L1-dcache-load-misses"},
    {.name = "kernel:stalled-cycles-backend"}, {0},
};

static const struct calib_candidate_event *own_candidates(void)
{
    struct regul_fingerprint machine;
    regul_fingerprint_read(&machine);
    return calib_candidates_for(machine.id);
}

static void find_kernel_name(struct calib_event *event)
{
    for (const struct calib_candidate_event *known = own_candidates(); known->name; known++)
        if (strcmp(known->name, event->name) == 0) {
            snprintf(event->kernel_name, sizeof event->kernel_name, REGUL_KERNEL_PREFIX "%d:%#" PRIx64 ":0",
                     PERF_TYPE_RAW, known->config);
            return;
        }
    calib_event_encode(event->name, event->kernel_name);
}

static int add_if(struct calib_events *events, const char *name, int (*test)(const char *name))
{
    for (int i = 0; i < events->count; i++)
        if (strcmp(events->at[i].name, name) == 0)
            return 0;
    if (strlen(name) >= REGUL_EVENT_NAME_SIZE)
        return -ENAMETOOLONG;
    if (events->count == CALIB_MAX_EVENTS)
        return -E2BIG;
    struct calib_event *event = &events->at[events->count];
    snprintf(event->name, sizeof event->name, "%s", name);
    find_kernel_name(event);
    /* Choose as the sensor will: it leaves PAPI out on a hybrid CPU, and cannot see that an event stays at
     * zero. */
    bool hybrid = event->kernel_name[0] && regul_counter_cpus(event->kernel_name, &(cpu_set_t){0});
    int result = hybrid ? -EXDEV : test(name);
    event->by_kernel_name = result < 0 && result != -ENODATA && event->kernel_name[0];
    if (event->by_kernel_name)
        result = test(event->kernel_name);
    events->count += result == 0;
    return result;
}

int calib_events_add(struct calib_events *events, const char *name)
{
    return add_if(events, name, regul_counter_try);
}

/* An event that was opened and stayed at zero says more about the PMU than one that the kernel lacks. */
static int add_responding(struct calib_events *events, const struct calib_candidate_event *list, int result)
{
    for (; list->name; list++) {
        int added = add_if(events, list->name, calib_event_responds);
        if (added == 0 || (result < 0 && result != -ENODATA))
            result = added;
    }
    return result;
}

int calib_events_add_candidates(struct calib_events *events)
{
    int result = add_responding(events, own_candidates(), -ENOENT);
    events->generic = result < 0;
    return result < 0 ? add_responding(events, generic_events, result) : 0;
}

bool calib_events_limit_cpus(const struct calib_events *events, cpu_set_t *cpus)
{
    int before = CPU_COUNT(cpus);
    for (const struct calib_event *event = events->at; event < events->at + events->count; event++) {
        cpu_set_t counted;
        if (regul_counter_cpus(event->kernel_name[0] ? event->kernel_name : event->name, &counted))
            CPU_AND(cpus, cpus, &counted);
    }
    return CPU_COUNT(cpus) < before;
}
