#include "memory/profile.h"

#include <stdlib.h>

#include "memory/caveats.h"
#include "memory/naming.h"
#include "report/run/memory_profiles.h"

#define MAX_TOUCHED 200
#define MAX_USES 50 /* in each region */
#define MAX_LINES 100

/* NUMA placement is flagged if one thread first touched this many bytes, and this part of the structure. */
#define MISPLACED_MIN_BYTES (256 << 10)
#define MISPLACED_MIN_PART 0.9

#define DESCENDING(a, b) (((a) < (b)) - ((a) > (b)))
#define JSON_INT(value) ((json_int_t)(value))

/* Structures and regions are listed when something first refers to them. */
struct lists {
    json_t *structures, *regions;
};

static json_int_t list_structure(struct lists *lists, struct structure *structure)
{
    if (!structure->index) {
        json_t *entry = naming_structure(structure);
        json_object_update_new(entry, json_pack("{sI sI sI si sb s[]}", "blocks", JSON_INT(structure->blocks),
                                                "bytes", JSON_INT(structure->bytes), "touched_bytes",
                                                JSON_INT(structure->touched_bytes), "threads_using",
                                                tally_thread_count(structure->users),
                                                "one_initialises_many_use", false, "first_touches"));
        json_array_append_new(lists->structures, entry);
        structure->index = json_array_size(lists->structures);
    }
    return JSON_INT(structure->index - 1);
}

static json_int_t list_region(struct lists *lists, struct sampled_region *region)
{
    if (!region->index) {
        json_t *entry = naming_region(region);
        json_object_update_new(entry, json_pack("{sI sI s[]}", "samples", JSON_INT(region->samples),
                                                "latency_cycles", JSON_INT(region->latency_cycles), "uses"));
        json_array_append_new(lists->regions, entry);
        region->index = json_array_size(lists->regions);
    }
    return JSON_INT(region->index - 1);
}

static int compare_touched(const void *left, const void *right)
{
    const struct structure *const *a = left, *const *b = right;
    return DESCENDING((*a)->touched_bytes, (*b)->touched_bytes);
}

static void list_most_touched(struct lists *lists, const struct table *structures)
{
    struct structure **list = table_list(structures, compare_touched);
    for (size_t i = 0; i < MAX_TOUCHED && list[i] && list[i]->touched_bytes; i++)
        list_structure(lists, list[i]);
    free(list);
}

/* Sorts by structure, then by thread, then by descending size. */
static int compare_touches(const void *left, const void *right)
{
    const struct touch *a = *(struct touch *const *)left, *b = *(struct touch *const *)right;
    int order = DESCENDING((uintptr_t)a->key.structure, (uintptr_t)b->key.structure);
    order = order ? order : DESCENDING(b->key.thread, a->key.thread);
    return order ? order : DESCENDING(a->bytes, b->bytes);
}

static bool is_misplaced(const struct structure *structure, uint64_t one_threads_bytes)
{
    return structure->key.kind <= STRUCTURE_STACK && one_threads_bytes >= MISPLACED_MIN_BYTES &&
           (double)one_threads_bytes >= MISPLACED_MIN_PART * (double)structure->touched_bytes &&
           tally_thread_count(structure->users) > 1;
}

static void add_touches(struct lists *lists, const struct table *touches)
{
    struct touch **list = table_list(touches, compare_touches);
    uint64_t own_bytes = 0;
    for (size_t i = 0; list[i]; i++) {
        const struct touch *touch = list[i];
        const struct structure *structure = touch->key.structure;
        if (!structure->index)
            continue;
        bool same =
            i && list[i - 1]->key.structure == structure && list[i - 1]->key.thread == touch->key.thread;
        own_bytes = (same ? own_bytes : 0) + touch->bytes;
        json_t *entry = json_array_get(lists->structures, structure->index - 1);
        if (is_misplaced(structure, own_bytes))
            json_object_set_new(entry, "one_initialises_many_use", json_true());
        json_array_append_new(json_object_get(entry, "first_touches"),
                              json_pack("{si sI so sI}", "thread", touch->key.thread, "region",
                                        list_region(lists, touch->key.region), "node",
                                        touch->key.node < 0 ? json_null() : json_integer(touch->key.node),
                                        "bytes", JSON_INT(touch->bytes)));
    }
    free(list);
}

static int compare_regions(const void *left, const void *right)
{
    const struct sampled_region *a = *(struct sampled_region *const *)left,
                                *b = *(struct sampled_region *const *)right;
    int order = DESCENDING(a->latency_cycles, b->latency_cycles);
    return order ? order : DESCENDING(a->samples, b->samples);
}

static int compare_uses(const void *left, const void *right)
{
    const struct use *a = *(struct use *const *)left, *b = *(struct use *const *)right;
    int order = DESCENDING(a->latency_cycles, b->latency_cycles);
    return order ? order : DESCENDING(a->reads + a->writes, b->reads + b->writes);
}

static json_t *describe_use(struct lists *lists, const struct use *use, bool hardware)
{
    const struct sampled_region *region = use->key.region;
    double share = region->latency_cycles ? (double)use->latency_cycles / (double)region->latency_cycles
                                          : (double)(use->reads + use->writes) / (double)region->samples;
    json_t *levels = json_object();
    for (int level = 0; hardware && level <= REGUL_MEM_OTHER; level++)
        if (use->levels[level])
            json_object_set_new(levels, regul_mem_level_name(level),
                                json_integer(JSON_INT(use->levels[level])));
    return json_pack("{sI sf sI sI sI si so sI sI}", "structure", list_structure(lists, use->key.structure),
                     "share", share, "reads", JSON_INT(use->reads), "writes", JSON_INT(use->writes),
                     "latency_cycles", JSON_INT(use->latency_cycles), "threads",
                     tally_thread_count(use->threads), "levels", levels, "local", JSON_INT(use->local),
                     "remote", JSON_INT(use->remote));
}

static void add_uses(struct lists *lists, const struct tally *tally, bool hardware)
{
    struct sampled_region **regions = table_list(&tally->regions, compare_regions);
    for (struct sampled_region **region = regions; *region && (*region)->samples; region++)
        list_region(lists, *region);
    free(regions);
    struct use **uses = table_list(&tally->uses, compare_uses);
    for (struct use **use = uses; *use; use++) {
        json_t *list = json_object_get(json_array_get(lists->regions, (*use)->key.region->index - 1), "uses");
        if (json_array_size(list) < MAX_USES)
            json_array_append_new(list, describe_use(lists, *use, hardware));
    }
    free(uses);
}

static int compare_lines(const void *left, const void *right)
{
    return DESCENDING(((const struct line *)left)->writes, ((const struct line *)right)->writes);
}

static json_t *list_lines(struct lists *lists, struct line *lines)
{
    json_t *list = json_array();
    size_t count = 0;
    for (size_t i = 0; i < TALLY_LINES; i++)
        if (tally_thread_count(lines[i].threads) > 1)
            lines[count++] = lines[i];
    qsort(lines, count, sizeof *lines, compare_lines);
    for (const struct line *line = lines; line < lines + count && line < lines + MAX_LINES; line++)
        json_array_append_new(
            list, json_pack("{sI sI sI sI si ss}", "structure", list_structure(lists, line->key.structure),
                            "region", list_region(lists, line->key.region), "offset", JSON_INT(line->offset),
                            "writes", JSON_INT(line->writes), "threads", tally_thread_count(line->threads),
                            "sharing", line->same_word ? "true" : "false"));
    return list;
}

json_t *profile_make(struct collector *collector, int rank)
{
    static const char *const sources[] = {[REGUL_SOURCE_PEBS] = "pebs",
                                          [REGUL_SOURCE_IBS] = "ibs",
                                          [REGUL_SOURCE_FAULTS] = "none",
                                          [REGUL_SOURCE_CLOCK] = "clock"};
    struct attribution *attribution = &collector->attribution;
    struct tally *tally = &attribution->tally;
    struct lists lists = {json_array(), json_array()};
    list_most_touched(&lists, &attribution->spaces.structures);
    add_uses(&lists, tally, !collector->no_hardware);
    json_t *lines = list_lines(&lists, tally->lines);
    add_touches(&lists, &tally->touches);
    naming_make_unique(lists.structures);
    return check_alloc(json_pack("{ss si si ss si sI sI sI so so so so}", "format", REGUL_MEMORY_FORMAT,
                                 "version", REGUL_MEMORY_VERSION, "rank", rank, "source",
                                 sources[collector->source], "nodes", attribution->nodes.count, "faults",
                                 JSON_INT(tally->faults), "accesses", JSON_INT(tally->accesses), "lost",
                                 JSON_INT(collector->lost), "notes", caveats_list(collector), "structures",
                                 lists.structures, "regions", lists.regions, "lines", lines));
}
