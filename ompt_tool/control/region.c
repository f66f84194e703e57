#include "ompt_tool/control/region.h"

#include <stdlib.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "libregul/config/fit.h"
#include "ompt_tool/control/callers.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/system_calls.h"

static atomic_int region_count;

/* What is known of the object that held the last new region. process_lock guards it. */
static struct {
    uint64_t identity;
    const char *path; /* regions keep pointing to it */
} last_object;

static struct region *create(const void *code, int request, enum regul_runtime_kind runtime)
{
    struct region *region = calloc(1, sizeof *region);
    if (!region)
        return NULL;
    struct elf_object object;
    bool named = code && elf_find(&object, code);
    *region = (struct region){.code = code,
                              .request = request,
                              .generation = loader_generation,
                              .object = "",
                              .identity = named ? elf_identity(&object) : 0,
                              .beyond_limit = !code,
                              .sample_due = true};
    uint64_t offset = named ? (uintptr_t)code - object.base : 0;

    pthread_mutex_lock(&process_lock);
    if (named && (!last_object.path || last_object.identity != region->identity)) {
        last_object.identity = region->identity;
        last_object.path = callers_object_path(object.name);
    }
    if (named && last_object.path) {
        region->object = last_object.path;
        region->exempt = GUARD(switch_exempt_region, regul_config_exempt_region(region->object, offset));
    }
    region->stats = regul_stats_add(region->object, offset);
    pthread_mutex_unlock(&process_lock);
    if (!region->stats) {
        free(region);
        return NULL;
    }
    region->full_cores = (short)MIN(request, process_machine.cpus);
    regul_tuner_init(&region->tuner, request, process_machine.cpus);
    region->stats->team = request;
    region->stats->cores = region->stats->full_cores = region->full_cores;
    region->stats->runtime = runtime;
    if (request == process_machine.cpus && request > process_machine.usable && !regul_fit_is_overruled())
        process.stats->unfitted_team = request;
    if (named)
        callers_note(region->stats);
    region_count++;
    return region;
}

struct region *region_intervals(struct region *region)
{
    if (!region->intervals && (region->intervals = malloc(sizeof *region))) {
        *region->intervals = (struct region){.request = region->request,
                                             .stats = region->stats,
                                             .full_cores = region->full_cores,
                                             .is_interval = true,
                                             .limited = region->limited,
                                             .barriers = INTERVAL_BARRIERS - 1,
                                             .object = region->object};
        regul_tuner_init(&region->intervals->tuner, region->full_cores, process_machine.cpus);
    }
    return region->intervals;
}

static void destroy(struct region *region)
{
    for (struct region *next; region; region = next) {
        next = region->intervals;
        regul_tuner_free(&region->tuner);
        free(region);
    }
}

void region_set_cpus(struct region *region, int cpus)
{
    destroy(region->intervals);
    region->intervals = NULL;
    regul_tuner_free(&region->tuner);
    regul_tuner_init(&region->tuner, region->request, cpus);
    region->stats->cores = region->stats->full_cores = region->full_cores = (short)MIN(region->request, cpus);
    region->alone_workload = NULL;
    region->cache_read = region->follows_phase_tuner = false;
    region->phase_work_ns = 0;
}

/* Another object may since have been loaded at the same address. */
static bool still_there(struct region *region)
{
    struct elf_object object;
    if (region->identity != (elf_find(&object, region->code) ? elf_identity(&object) : 0))
        return false;
    region->generation = loader_generation;
    return true;
}

static struct region *add(struct region_table *table, const void *code, int request,
                          enum regul_runtime_kind runtime)
{
    bool fits = GUARD(host_region_limit, region_count < MAX_REGIONS) && regul_map_reserve(&table->map);
    struct region *region = fits ? create(code, request, runtime) : NULL;
    if (region) {
        destroy(regul_map_get_pointer(&table->map, REGUL_KEY((uintptr_t)code, request)));
        regul_map_set(&table->map, REGUL_KEY((uintptr_t)code, request), (uintptr_t)region);
        return region;
    }
    if (!table->beyond_limit)
        table->beyond_limit = create(NULL, request, runtime);
    if (table->beyond_limit)
        table->beyond_limit->full_cores = (short)MIN(request, process_machine.cpus);
    return table->beyond_limit;
}

struct region *region_search(struct region_table *table, const void *code, int request,
                             enum regul_runtime_kind runtime)
{
    struct region *region = regul_map_get_pointer(&table->map, REGUL_KEY((uintptr_t)code, request));
    if (region && (region->generation == loader_generation || still_there(region)))
        return region;
    SYSTEM_CALLS_OR_RETURN(NULL);
    return add(table, code, request, runtime);
}

void region_after_fork(void)
{
    region_count = 0;
}
