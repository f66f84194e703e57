#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "report/run/part.h"
#include "report/run/reasons.h"
#include "report/run/text.h"

static json_int_t run_time_ns(const struct part *part, int64_t own_ns)
{
    return part_time(part, own_ns) - integer_in(part->run->header, "began_unix_ns");
}

static void add(json_t *object, const char *field, int64_t value)
{
    if (value)
        json_object_set_new(object, field, json_integer(integer_in(object, field) + value));
}

static json_t *split_strings(const struct part *part, live_ref ref)
{
    json_t *strings = json_array();
    const struct live_text *text = part_record(part, ref, LIVE_TEXT);
    for (size_t at = 0; text && at < text->length; at += strlen(text->text + at) + 1)
        json_array_append_new(strings, json_printable(text->text + at));
    return strings;
}

/* If the thread never left this node, returns the time from its last update to the end of the process. */
static int64_t unfinished_ns(const struct part *part, const struct live_node *node)
{
    const struct live_thread *thread = part->threads[node->thread];
    bool open = part_record(part, thread->open, LIVE_NODE) == node && !thread->released_ns;
    return open ? MAX(part->ended_ns - thread->since_ns, 0) : 0;
}

/* Adds the node's figures to the row, and returns the node's whole time. */
static int64_t add_node(const struct part *part, const struct live_node *node, json_t *row, size_t counters)
{
    bool barrier = node->kind == KIND_BARRIER || node->kind == KIND_IMPLICIT_BARRIER;
    int64_t own_ns = node->time_ns - node->taken_ns + (barrier ? 0 : unfinished_ns(part, node));
    int64_t imbalance_ns = node->imbalance_ns + (barrier ? unfinished_ns(part, node) : 0);
    int64_t fork_ns = MAX(node->fork_ns, 0), folded_ns = MAX(node->taken_ns + node->folded_ns, 0);
    int64_t time_ns = own_ns + imbalance_ns + fork_ns + folded_ns;
    add(row, "visits", part_unit(part, node)->excluded ? 0 : node->visits);
    add(row, "time_ns", time_ns);
    add(row, "imbalance_ns", imbalance_ns);
    add(row, "lock_ns", node->kind >= KIND_CRITICAL && node->kind <= KIND_ORDERED ? own_ns : 0);
    add(row, "fork_ns", fork_ns);
    add(row, "folded_ns", folded_ns);
    add(row, "sampled_ns", node->sampled_ns);
    add(row, "cpu_ns", node->cpu_ns);
    add(row, "queued_ns", node->queued_ns);
    add(row, "sent_bytes", node->sent_bytes);
    add(row, "received_bytes", node->received_bytes);
    json_t *values = counters ? json_array() : NULL;
    for (size_t i = 0; i < MIN(counters, LIVE_COUNTERS); i++) {
        json_int_t before = json_integer_value(json_array_get(json_object_get(row, "counters"), i));
        json_array_append_new(values, json_integer(before + node->counters[i]));
    }
    if (values)
        json_object_set_new(row, "counters", values);
    return time_ns;
}

static json_t *list_threads(const struct part *part)
{
    json_t *threads = json_array();
    for (uint32_t i = 0; i < part->thread_count; i++) {
        struct live_thread thread = part->threads[i] ? *part->threads[i] : (struct live_thread){.master = i};
        json_int_t life_ns = thread.master == i ? 0 : part->ended_ns - part->process->began_ns;
        json_array_append_new(threads, json_pack("{si si si sI}", "master", thread.master, "number",
                                                 thread.number, "tid", thread.tid, "idle_ns", life_ns));
    }
    return threads;
}

/* It also subtracts each row's time from its thread's "idle_ns". */
static json_t *list_rows(const struct part *part, const json_t *threads, size_t counters)
{
    json_t *rows = json_array(), *known = json_object();
    for (const struct live_node *node = NULL; (node = part_next(part, node, LIVE_NODE));) {
        uint32_t path = part_unit(part, node)->number;
        struct text key = text_format("%x %x", path, node->thread);
        json_t *row = json_object_get(known, key.text);
        if (!row) {
            row = json_pack("{si si}", "path", path, "thread", node->thread);
            json_object_set_new(known, key.text, row);
            json_array_append(rows, row);
        }
        json_t *idle = json_object_get(json_array_get(threads, node->thread), "idle_ns");
        int64_t time_ns = add_node(part, node, row, counters);
        json_integer_set(idle, MAX(json_integer_value(idle) - time_ns, 0));
    }
    json_decref(known);
    return rows;
}

static json_t *describe_choice(struct live_choice choice)
{
    return json_pack("{si ss ss}", "cores", choice.cores, "way", regul_way_names[choice.way], "reason",
                     regul_reasons[choice.reason].name);
}

static json_t *list_curve(const struct live_region *region)
{
    json_t *curve = json_array();
    for (const struct live_point *point = region->curve;
         point < region->curve + LIVE_CURVE_POINTS && point->cores; point++)
        if (isfinite(point->speedup))
            json_array_append_new(curve, json_pack("{si sf ss}", "cores", point->cores, "speedup",
                                                   (double)point->speedup, "source",
                                                   point->predicted ? "predicted" : "measured"));
    return curve;
}

static void add_run(json_t *runs, const struct live_run *run)
{
    size_t at;
    json_t *entry;
    json_array_foreach (runs, at, entry) {
        if (integer_in(entry, "cores") == run->cores &&
            strcmp(text_in(entry, "way"), regul_way_names[run->way]) == 0)
            break;
    }
    if (at == json_array_size(runs))
        json_array_append_new(runs, json_pack("{si ss si si si si si}", "cores", run->cores, "way",
                                              regul_way_names[run->way], "calls", 0, "time_ns", 0, "work_ns",
                                              0, "imbalance_ns", 0, "lock_ns", 0));
    entry = json_array_get(runs, at);
    add(entry, "calls", run->calls);
    add(entry, "time_ns", run->time_ns);
    add(entry, "work_ns", run->work_ns);
    add(entry, "imbalance_ns", run->imbalance_ns);
    add(entry, "lock_ns", run->lock_ns);
}

/* If several masters started a region, the one with the most observations supplies its choice and curve. */
static json_t *list_regions(const struct part *part)
{
    json_t *regions = json_deep_copy(part->regions);
    uint32_t *most = calloc(json_array_size(regions) + 1, sizeof *most);
    for (const struct live_region *region = NULL; most && (region = part_next(part, region, LIVE_REGION));) {
        uint32_t number = part_unit(part, region)->number;
        if (region->observations < most[number])
            continue;
        most[number] = region->observations;
        json_t *entry = json_array_get(regions, number);
        json_object_update_new(entry,
                               json_pack("{si si}", "team", region->team, "full_cores", region->full_cores));
        json_object_update_new(entry, describe_choice(region->choice));
        json_object_update_new(entry, json_pack("{so s[]}", "curve", list_curve(region), "runs"));
    }
    free(most);
    for (const struct live_run *run = NULL; (run = part_next(part, run, LIVE_RUN));) {
        const json_t *entry = json_array_get(regions, part_unit(part, part->bytes + run->region)->number);
        add_run(json_object_get(entry, "runs"), run);
    }
    return regions;
}

static json_t *list_decisions(const struct part *part)
{
    json_t *decisions = json_array();
    for (const struct live_decision *at = NULL; (at = part_next(part, at, LIVE_DECISION));) {
        json_t *entry = json_pack("{sI si}", "at_ns", run_time_ns(part, at->at_ns), "region",
                                  part_unit(part, part->bytes + at->region)->number);
        json_object_update_new(entry, describe_choice(at->choice));
        json_array_append_new(decisions, entry);
    }
    return decisions;
}

json_t *part_topologies(const struct part *part)
{
    json_t *topologies = json_array();
    for (const struct live_topology *at = NULL; (at = part_next(part, at, LIVE_TOPOLOGY));) {
        json_t *dimensions = json_array(), *periodic = json_array(), *coordinates = json_array();
        for (int i = 0; i < at->count; i++) {
            json_array_append_new(dimensions, json_integer(at->dimensions[i]));
            json_array_append_new(periodic, json_boolean(at->periodic[i]));
            json_array_append_new(coordinates, json_integer(at->coordinates[i]));
        }
        const struct live_communicator *communicator = part_record(part, at->communicator, LIVE_COMMUNICATOR);
        json_array_append_new(topologies,
                              json_pack("{sI si so so so}", "id", (json_int_t)communicator->identity, "rank",
                                        at->rank, "dimensions", dimensions, "periodic", periodic,
                                        "coordinates", coordinates));
    }
    return topologies;
}

static json_t *describe_clock(const struct part *part)
{
    const struct live_process *process = part->process;
    if (!process->clock_count)
        return json_null();
    const struct live_clock *first = &process->clocks[0], *last = &process->clocks[process->clock_count - 1];
    json_int_t offset_ns = part_time(part, first->at_ns) - first->at_ns - process->epoch_ns;
    json_int_t drift_ns = part_time(part, last->at_ns) - last->at_ns - process->epoch_ns - offset_ns;
    return json_pack("{sI sI sI}", "offset_ns", offset_ns, "drift_ns", drift_ns, "error_ns",
                     (json_int_t)MAX(first->error_ns, last->error_ns));
}

json_t *part_profile(const struct part *part)
{
    const struct live_process *process = part->process;
    json_t *threads = list_threads(part), *counters = split_strings(part, process->counters);
    json_t *rows = list_rows(part, threads, json_array_size(counters));
    // clang-format off
    return json_pack("{ss si sb sb so so si si si si sb sI sI si si so sO so so sO so so so so so so so}",
                     "format", "regul profile", "version", REGUL_RUN_VERSION, "partial", !process->complete,
                     "traced", process->traced, "command", split_strings(part, process->command), "host", json_printable(process->host),
                     "pid", process->pid, "parent_pid", process->parent_pid,
                     "rank", process->rank, "ranks", process->ranks, "mpi", process->mpi,
                     "began_ns", run_time_ns(part, process->began_ns), "ended_ns", run_time_ns(part, part->ended_ns),
                     "cpus", process->cpus, "usable_cores", process->usable_cores, "clock", describe_clock(part),
                     "notes", part->notes, "counters", counters, "threads", threads, "paths", part->paths,
                     "rows", rows, "regions", list_regions(part), "decisions", list_decisions(part),
                     "timeline", part_steps(part), "spans", part_spans(part), "cpu_list", part_cpus(part),
                     "topologies", part_topologies(part));
    // clang-format on
}
