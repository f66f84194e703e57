#include "report/output/document.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/analysis/findings.h"
#include "report/output/document_balance.h"
#include "report/output/document_timeline.h"
#include "report/run/text.h"

#define REPORT_VERSION 1

static int metric_count(const struct cube *cube)
{
    return METRIC_COUNT + (int)cube->counters.count;
}

static struct text metric_key(const struct cube *cube, int metric)
{
    return metric < METRIC_COUNT ? text_format("%s", metric_info[metric].key)
                                 : text_format("counter:%s", cube->counters.at[metric - METRIC_COUNT]);
}

static json_t *value_of(int metric, int64_t value)
{
    bool is_time = metric < METRIC_COUNT && strcmp(metric_info[metric].unit, "seconds") == 0;
    return is_time && value ? json_of_ns((double)value) : json_integer(value);
}

static json_t *describe_metrics(const struct analysis *analysis)
{
    const struct cube *cube = &analysis->cube;
    json_t *metrics = json_array();
    for (int metric = 0; metric < metric_count(cube); metric++) {
        struct metric_info info =
            metric < METRIC_COUNT
                ? metric_info[metric]
                : (struct metric_info){
                      .title = cube->counters.at[metric - METRIC_COUNT], "count", "A counter.", USE_COUNT};
        int64_t total = 0;
        for (uint32_t node = 0; node < cube->nodes.count; node++)
            total += cube_sum(cube, node, metric);
        json_array_append_new(
            metrics, json_pack("{ss ss ss ss ss? so}", "key", metric_key(cube, metric).text, "title",
                               info.title, "unit", info.unit, "meaning", info.meaning, "use",
                               info.use < USE_COUNT ? use_info[info.use].key : NULL, "total",
                               metric_needs_trace(metric) && !analysis->traced ? json_null()
                                                                               : value_of(metric, total)));
    }
    return metrics;
}

static json_t *index_or_null(uint32_t index)
{
    return index == CUBE_NONE ? json_null() : json_integer(index);
}

static json_t *describe_path(const struct cube *cube, uint32_t node, int ranks, bool with_values)
{
    json_t *totals = json_object(), *values = with_values ? json_object() : NULL;
    for (int metric = 0; metric < metric_count(cube); metric++) {
        if (!cube_sum(cube, node, metric))
            continue;
        json_object_set_new(totals, metric_key(cube, metric).text,
                            value_of(metric, cube_sum(cube, node, metric)));
        if (!values)
            continue;
        json_t *row = json_array();
        for (uint32_t thread = 0; thread < cube->threads.count; thread++)
            json_array_append_new(row, value_of(metric, cube_get(cube, node, metric, thread)));
        json_object_set_new(values, metric_key(cube, metric).text, row);
    }
    double masters_ns = 0;
    for (uint32_t thread = 0; thread < cube->threads.count; thread++)
        masters_ns += cube->threads.at[thread].master == thread ? (double)cube_time(cube, node, thread) : 0;
    const struct site *site = cube_site_of(cube, node);
    return json_pack("{so ss ss ss si so so so*}", "parent", index_or_null(cube->nodes.at[node].parent),
                     "kind", path_kind_names[site->kind], "name", site->name, "file", site->file, "line",
                     site->line, "seconds", json_of_ns(masters_ns / ranks), "totals", totals, "values",
                     values);
}

static json_t *triple(const int numbers[CUBE_AXES])
{
    return json_pack("[iii]", numbers[0], numbers[1], numbers[2]);
}

static void add_system(json_t *report, const struct cube *cube, bool with_values)
{
    json_t *processes = json_array(), *threads = json_array(), *paths = json_array();
    int ranks = 0;
    for (size_t i = 0; i < cube->processes.count; i++) {
        const struct cube_process *process = &cube->processes.at[i];
        ranks += process->mpi;
        json_array_append_new(
            processes, json_pack("{ss ss si sb so sb so so so}", "name", process->name, "host", process->host,
                                 "rank", process->rank, "mpi", process->mpi, "pid",
                                 index_or_null(process->pid ? (uint32_t)process->pid : CUBE_NONE), "partial",
                                 process->partial, "began", json_of_ns((double)process->began_ns), "ended",
                                 json_of_ns((double)process->ended_ns), "coordinates",
                                 process->on_grid ? triple(process->coordinates) : json_null()));
        for (uint32_t number = 0; number < process->thread_count; number++)
            json_array_append_new(
                threads,
                json_pack("{sI sI sI}", "process", (json_int_t)i, "number", (json_int_t)number, "master",
                          (json_int_t)cube->threads.at[process->first_thread + number].master));
    }
    for (uint32_t node = 0; node < cube->nodes.count; node++)
        json_array_append_new(paths, describe_path(cube, node, MAX(ranks, 1), with_values));
    json_object_update_new(
        report,
        json_pack("{so so so so}", "processes", processes, "threads", threads, "paths", paths, "grid",
                  cube->grid[0] ? json_pack("{so ss}", "sizes", triple(cube->grid), "source", "cartesian")
                                : json_null()));
}

/* Replaces each decision's site with its index in regions. Decisions about other sites are left out. */
static json_t *describe_decisions(const struct analysis *analysis, const json_t *regions)
{
    const struct cube *cube = &analysis->cube;
    size_t i, *numbers = heap_alloc(cube->sites.count, sizeof *numbers);
    json_t *decisions = json_array(), *item;
    json_array_foreach (regions, i, item)
        numbers[cube->nodes.at[integer_in(item, "path")].site] = i + 1;
    json_array_foreach (analysis->decisions, i, item) {
        size_t number = numbers[integer_in(item, "region")];
        if (!number)
            continue;
        json_t *decision = json_copy(item);
        json_object_set_new(decision, "region", json_integer((json_int_t)number - 1));
        json_array_append_new(decisions, decision);
    }
    free(numbers);
    return decisions;
}

static json_t *describe_critical_path(const struct analysis *analysis)
{
    const struct cube *cube = &analysis->cube;
    int64_t total_ns = 0, most_ns = 0, *parts_ns = heap_alloc(cube->nodes.count, sizeof *parts_ns);
    uint32_t longest = 0, busiest = 0;
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        uint32_t part = cube->nodes.at[node].region == CUBE_NONE ? node : cube->nodes.at[node].region;
        total_ns += cube_sum(cube, node, METRIC_CRITICAL_PATH);
        parts_ns[part] += cube_sum(cube, node, METRIC_CRITICAL_PATH);
        longest = parts_ns[part] > parts_ns[longest] ? part : longest;
    }
    for (uint32_t thread = 0; total_ns && thread < cube->threads.count; thread++) {
        int64_t own_ns = 0;
        for (uint32_t node = 0; node < cube->nodes.count; node++)
            own_ns += cube_get(cube, node, METRIC_CRITICAL_PATH, thread);
        busiest = own_ns > most_ns ? thread : busiest;
        most_ns = MAX(most_ns, own_ns);
    }
    json_t *path = total_ns ? json_pack("{so sI so sI ss so}", "seconds", json_of_ns((double)total_ns),
                                        "path", (json_int_t)longest, "path_seconds",
                                        json_of_ns((double)parts_ns[longest]), "thread", (json_int_t)busiest,
                                        "thread_name", cube_thread_name(cube, busiest).text, "thread_seconds",
                                        json_of_ns((double)most_ns))
                            : json_null();
    free(parts_ns);
    return path;
}

static json_t *describe_command(const json_t *command)
{
    json_t *arguments = json_array();
    for (size_t i = 0; i < json_array_size(command); i++)
        json_array_append_new(arguments, json_printable(json_string_value(json_array_get(command, i))));
    return arguments;
}

json_t *document_make(const struct analysis *analysis, bool with_values)
{
    const struct cube *cube = &analysis->cube;
    int64_t began_ns = cube->processes.count ? INT64_MAX : 0, ended_ns = 0;
    for (size_t i = 0; i < cube->processes.count; i++) {
        began_ns = MIN(began_ns, cube->processes.at[i].began_ns);
        ended_ns = MAX(ended_ns, cube->processes.at[i].ended_ns);
    }
    json_t *report =
        json_pack("{ss si so so sb sb sb sI so sO so so}", "format", "regul report", "version",
                  REPORT_VERSION, "source", json_printable(analysis->source), "command",
                  describe_command(analysis->command), "profiled", analysis->profiled, "traced",
                  analysis->traced, "partial", analysis->partial, "events", (json_int_t)analysis->events,
                  "seconds", json_of_ns((double)(ended_ns - began_ns)), "notes", analysis->notes,
                  "efficiency", findings_efficiency(cube), "critical_path", describe_critical_path(analysis));
    json_object_set_new(report, "core_per_thread", json_real(analysis->core_per_thread));
    findings_add(report, analysis);
    json_object_set_new(report, "metrics", describe_metrics(analysis));
    add_system(report, cube, with_values);
    json_object_update_new(report, json_pack("{so so sO}", "timeline",
                                             document_timeline(analysis, began_ns, ended_ns, with_values),
                                             "decisions",
                                             describe_decisions(analysis, json_object_get(report, "regions")),
                                             "ranks", analysis->ranks));
    json_object_set_new(report, "balance", document_balance(analysis->ranks, ended_ns - began_ns));
    json_object_set_new(report, "memory", analysis->memory ? json_incref(analysis->memory) : json_array());
    return report;
}

bool document_set_grid(json_t *report, const int sizes[CUBE_AXES])
{
    const json_t *processes = json_object_get(report, "processes");
    size_t count = json_array_size(processes);
    const json_t *last = json_array_get(processes, count - 1);
    bool threads = count == 1 && integer_in(last, "rank") == 0;
    if (threads)
        count = json_array_size(json_object_get(report, "threads"));
    else if (integer_in(last, "rank") > 0) /* a rank keeps its place if others are missing */
        count = (size_t)integer_in(last, "rank") + 1;
    if ((double)sizes[0] * sizes[1] * sizes[2] < (double)count) {
        regul_message("a grid of %dx%dx%d is too small for this run's %zu %s.", sizes[0], sizes[1], sizes[2],
                      count, threads ? "threads" : "processes");
        return false;
    }
    json_object_set_new(report, "grid", json_pack("{so ss}", "sizes", triple(sizes), "source", "user"));
    return true;
}

/* '<' and DEL can occur in JSON only inside a string, where their escapes mean the same. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        text[i] == '<' || text[i] == '\x7f' ? fprintf(out, "\\u%04x", text[i]) : putc_unlocked(text[i], out);
    return 0;
}

void document_write(FILE *out, const json_t *document, int digits)
{
    json_dump_callback(document, write_escaped, out,
                       JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits));
    putc('\n', out);
}
