#include "ompt_tool/control/region.h"

#include <stdlib.h>

#include "libregul/base/util.h"
#include "libregul/config/config.h"
#include "ompt_tool/control/barrier_interval.h"
#include "ompt_tool/control/callers.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/loader/loader.h"

static atomic_int region_count;

/* What is known of the object that held the last new region. The process's lock guards it. */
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

    pthread_mutex_lock(&process.lock);
    if (named && (!last_object.path || last_object.identity != region->identity)) {
        last_object.identity = region->identity;
        last_object.path = callers_object_path(object.name);
    }
    if (named && last_object.path) {
        region->object = last_object.path;
        region->exempt = regul_config_exempt_region(region->object, offset);
    }
    region->stats = regul_stats_add(region->object, offset);
    pthread_mutex_unlock(&process.lock);
    if (!region->stats) {
        free(region);
        return NULL;
    }
    region->full_cores = (short)MIN(request, process.machine.cpus);
    regul_tuner_init(&region->tuner, request, process.machine.cpus);
    region->stats->team = request;
    region->stats->cores = region->stats->full_cores = region->full_cores;
    region->stats->runtime = runtime;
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
                                             .turns_only = true,
                                             .barriers = INTERVAL_BARRIERS - 1,
                                             .object = region->object};
        regul_tuner_init(&region->intervals->tuner, region->full_cores, process.machine.cpus);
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
    region->cache_read = false;
}

static struct region **slot_of(const struct region_table *table, const void *code, int request)
{
    size_t index = ((uintptr_t)code + request) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    for (;; index++) {
        struct region **slot = &table->slots[index & (table->capacity - 1)];
        if (!*slot || ((*slot)->code == code && (*slot)->request == request))
            return slot;
    }
}

static bool make_room(struct region_table *table)
{
    if (2 * (table->count + 1) <= table->capacity)
        return true;
    struct region_table larger = *table;
    larger.capacity = MAX(2 * table->capacity, 16);
    if (!(larger.slots = calloc(larger.capacity, sizeof(struct region *))))
        return false;
    for (unsigned i = 0; i < table->capacity; i++)
        if (table->slots[i])
            *slot_of(&larger, table->slots[i]->code, table->slots[i]->request) = table->slots[i];
    free(table->slots);
    table->slots = larger.slots;
    table->capacity = larger.capacity;
    return true;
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
    struct region *region =
        region_count < MAX_REGIONS && make_room(table) ? create(code, request, runtime) : NULL;
    if (region) {
        struct region **slot = slot_of(table, code, request);
        table->count += !*slot;
        destroy(*slot);
        return *slot = region;
    }
    if (!table->beyond_limit)
        table->beyond_limit = create(NULL, request, runtime);
    if (table->beyond_limit)
        table->beyond_limit->full_cores = (short)MIN(request, process.machine.cpus);
    return table->beyond_limit;
}

struct region *region_search(struct region_table *table, const void *code, int request,
                             enum regul_runtime_kind runtime)
{
    struct region *region = table->capacity ? *slot_of(table, code, request) : NULL;
    if (region && (region->generation == loader_generation || still_there(region)))
        return region;
    struct caller_state caller = caller_save();
    region = add(table, code, request, runtime);
    caller_restore(caller);
    return region;
}

void region_after_fork(void)
{
    region_count = 0;
}
