#include "report/run/totals.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/hash.h"
#include "libregul/base/map.h"
#include "libregul/base/util.h"

struct gathering {
    struct regul_totals *totals;
    struct regul_map regions; /* the totals so far, by the hash of the object and the offset */
    int32_t thread;           /* of the last entry, or 0 */
    bool out_of_memory;
};

/* The region's time, weighted by its parallel inefficiency. The weight is at least 0.1, so that a main loop
 * that scales well is still listed ahead of tiny regions that do not. */
static double wasted_ns(const struct regul_region_total *total)
{
    const struct regul_region_stats *entry = &total->longest;
    double efficiency = entry->speedup > 0 ? entry->speedup / MAX(entry->full_cores, 1) : 0.5;
    return (double)total->time_ns * MAX(1 - efficiency, 0.1);
}

static int worst_first(const void *left, const void *right)
{
    const struct regul_region_total *a = *(void *const *)left, *b = *(void *const *)right;
    double difference = wasted_ns(b) - wasted_ns(a);
    if (difference != 0)
        return difference > 0 ? 1 : -1;
    if (a->offset != b->offset)
        return a->offset > b->offset ? 1 : -1;
    return strcmp(a->object, b->object);
}

static void add_rank(struct regul_rank_stats *sum, const struct regul_rank_stats *rank)
{
    sum->ranks += rank->ranks;
    sum->launch_ranks = MAX(sum->launch_ranks, rank->launch_ranks);
    sum->bound |= rank->bound;
    sum->confined |= rank->confined;
    sum->waited_ns += rank->waited_ns;
    sum->lent_ns += rank->lent_ns;
    sum->borrowed_ns += rank->borrowed_ns;
    sum->saved_ns += rank->saved_ns;
}

static void add_process(struct regul_totals *totals, const struct regul_process_stats *process)
{
    totals->processes++;
    totals->usable_cores = MAX(totals->usable_cores, process->usable_cores);
    totals->quota = MAX(totals->quota, process->quota);
    totals->unfitted_team = MAX(totals->unfitted_team, process->unfitted_team);
    add_rank(&totals->ranks, &process->rank);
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
    struct regul_map_key key = {regul_hash_string(object), offset, 0};
    struct regul_region_total *total = regul_map_get_pointer(&gathering->regions, key);
    if (total)
        return total;
    size_t length = strlen(object) + 1;
    if (!regul_map_reserve(&gathering->regions) || !(total = malloc(sizeof *total + length)))
        return NULL;
    *total = (struct regul_region_total){.object = memcpy(total + 1, object, length), .offset = offset};
    regul_map_set(&gathering->regions, key, (uintptr_t)total);
    return total;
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

static void free_total(struct regul_region_total *total)
{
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

int regul_totals_read(struct regul_totals *totals, const char *folder, bool shared)
{
    *totals = (struct regul_totals){0};
    struct gathering gathering = {.totals = totals};
    int result = regul_stats_read(folder, shared, add_entry, &gathering);
    totals->regions = calloc(gathering.regions.count + 1, sizeof(void *));
    for (size_t i = 0; i < gathering.regions.capacity; i++) {
        struct regul_region_total *total = (void *)(uintptr_t)gathering.regions.slots[i].value;
        if (total && totals->regions)
            totals->regions[totals->region_count++] = total;
        else if (total)
            free_total(total);
    }
    regul_map_free(&gathering.regions);
    if (!totals->regions)
        return -ENOMEM;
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
