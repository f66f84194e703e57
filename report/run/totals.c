#include "report/run/totals.h"

#include <errno.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"

struct gathering {
    struct regul_totals *totals;
    void *tree;     /* of the totals so far, by object and offset */
    int32_t thread; /* of the last entry, or 0 */
    bool out_of_memory;
};

static int by_identity(const void *left, const void *right)
{
    const struct regul_region_total *a = left, *b = right;
    return a->offset != b->offset ? (a->offset > b->offset ? 1 : -1) : strcmp(a->object, b->object);
}

/* The time that its cores fail to pay for. A region that scales still counts a little, so that the program's
 * main loop is not crowded out by trifles. */
static double badness(const struct regul_region_total *total)
{
    const struct regul_region_stats *entry = &total->longest;
    double efficiency = entry->speedup > 0 ? entry->speedup / MAX(entry->full_cores, 1) : 0.5;
    return (double)total->time_ns * MAX(1 - efficiency, 0.1);
}

static int worst_first(const void *left, const void *right)
{
    const struct regul_region_total *const *a = left, *const *b = right;
    double difference = badness(*b) - badness(*a);
    return difference != 0 ? (difference > 0 ? 1 : -1) : by_identity(*a, *b);
}

static void add_process(struct regul_totals *totals, const struct regul_process_stats *process)
{
    totals->processes++;
    totals->usable_cores = MAX(totals->usable_cores, process->usable_cores);
    if (!process->note[0])
        return;
    for (int i = 0; i < totals->note_count; i++)
        if (strcmp(totals->notes[i], process->note) == 0)
            return;
    if (totals->note_count < REGUL_MAX_NOTES && (totals->notes[totals->note_count] = strdup(process->note)))
        totals->note_count++;
    else
        totals->notes_left_out++;
}

static struct regul_region_total *total_of(struct gathering *gathering, const char *object, uint64_t offset)
{
    struct regul_region_total key = {.object = (char *)object, .offset = offset};
    struct regul_region_total **found = tfind(&key, &gathering->tree, by_identity);
    if (found)
        return *found;
    size_t length = strlen(object) + 1;
    struct regul_region_total *total = malloc(sizeof *total + length);
    if (!total)
        return NULL;
    *total = (struct regul_region_total){.object = memcpy(total + 1, object, length), .offset = offset};
    if (tsearch(total, &gathering->tree, by_identity)) {
        gathering->totals->region_count++;
        return total;
    }
    free(total);
    return NULL;
}

static void add_callers(struct regul_region_total *total, const struct regul_process_stats *process,
                        const struct regul_region_stats *entry)
{
    for (int i = 0; i < REGUL_STATS_CALLERS && entry->callers[i].object; i++) {
        char *object = strdup(regul_stats_object(process, entry->callers[i].object));
        if (object)
            total->callers[total->caller_count++] = (struct regul_caller){object, entry->callers[i].offset};
    }
}

static void free_total(void *freed)
{
    struct regul_region_total *total = freed;
    for (int i = 0; i < total->caller_count; i++)
        free(total->callers[i].object);
    free(total);
}

static void add_entry(void *context, const struct regul_process_stats *process,
                      const struct regul_region_stats *entry, const char *object)
{
    struct gathering *gathering = context;
    if (!entry) {
        add_process(gathering->totals, process);
        return;
    }
    struct regul_region_total *total = total_of(gathering, object, entry->offset);
    if (!total) {
        gathering->out_of_memory = true;
        return;
    }
    gathering->totals->several_threads |= gathering->thread && gathering->thread != entry->thread;
    gathering->thread = entry->thread;
    if (!total->caller_count)
        add_callers(total, process, entry);
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        total->calls += entry->calls[way];
    struct regul_region_stats closed = *entry;
    if (entry->open_since_ns) { /* the process ended within this call */
        total->calls++;
        closed.time_ns += MAX(process->seen_ns - entry->open_since_ns, 0);
    }
    total->time_ns += closed.time_ns;
    if (closed.time_ns >= total->longest.time_ns)
        total->longest = closed;
    gathering->totals->time_ns += closed.time_ns;
    gathering->totals->freed_ns += entry->freed_ns;
    regul_estimate_add(&gathering->totals->estimate, &closed);
}

static void collect(const void *node, VISIT visit, void *context)
{
    struct regul_totals *totals = context;
    if (visit == postorder || visit == leaf)
        totals->regions[totals->region_count++] = *(struct regul_region_total *const *)node;
}

static void keep(void *total)
{
    (void)total;
}

int regul_totals_read(struct regul_totals *totals, const char *folder)
{
    *totals = (struct regul_totals){0};
    struct gathering gathering = {.totals = totals};
    int result = regul_stats_read(folder, add_entry, &gathering);
    totals->regions = calloc(totals->region_count + 1, sizeof(void *));
    totals->region_count = 0;
    if (!totals->regions) {
        tdestroy(gathering.tree, free_total);
        return -ENOMEM;
    }
    twalk_r(gathering.tree, collect, totals);
    tdestroy(gathering.tree, keep);
    qsort(totals->regions, totals->region_count, sizeof(void *), worst_first);
    return gathering.out_of_memory ? -ENOMEM : MIN(result, 0);
}

void regul_totals_free(struct regul_totals *totals)
{
    for (size_t i = 0; i < totals->region_count; i++)
        free_total(totals->regions[i]);
    free(totals->regions);
    for (int i = 0; i < totals->note_count; i++)
        free(totals->notes[i]);
    *totals = (struct regul_totals){0};
}
