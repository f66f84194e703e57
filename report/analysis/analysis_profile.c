#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/analysis/analysis.h"
#include "report/run/reasons.h"
#include "report/run/text.h"

#define LARGEST_VALUE 4e18
#define LONGEST_NS 1e17
#define MOST_DIMENSIONS 16

const char *const level_keys[LEVEL_COUNT] = {"cores", "claimed", "jobs", "waiting", "mpi", "serial"};

/* Clamps a number to the range from 0 to most. */
static int64_t bounded(const json_t *value, double most)
{
    return (int64_t)fmin(fmax(json_number_value(value), 0), most);
}

static int64_t time_in(const json_t *object, const char *key)
{
    return bounded(json_object_get(object, key), LONGEST_NS);
}

static int int_in(const json_t *object, const char *key)
{
    return (int)bounded(json_object_get(object, key), INT_MAX);
}

static bool is_index(const json_t *object, const char *key, size_t count)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) && json_integer_value(value) >= 0 &&
           (size_t)json_integer_value(value) < count;
}

static bool all_are_indexes(const json_t *list, const char *key, const json_t *into)
{
    bool right = true;
    for (size_t i = 0; i < json_array_size(list); i++)
        right &= is_index(json_array_get(list, i), key, json_array_size(into));
    return right;
}

static const char *invalid_field(const json_t *profile)
{
    const json_t *threads = json_object_get(profile, "threads"), *paths = json_object_get(profile, "paths");
    const json_t *rows = json_object_get(profile, "rows"), *regions = json_object_get(profile, "regions");
    if (!json_is_array(threads) || !all_are_indexes(threads, "master", threads))
        return "threads";
    if (json_array_size(paths) == 0)
        return "paths";
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *path = json_array_get(paths, i);
        if (!json_is_string(json_object_get(path, "name")) || (i > 0 && !is_index(path, "parent", i)))
            return "paths";
    }
    if (!json_is_array(rows) || !all_are_indexes(rows, "path", paths) ||
        !all_are_indexes(rows, "thread", threads))
        return "rows";
    if (!all_are_indexes(json_object_get(profile, "spans"), "path", paths))
        return "spans";
    return all_are_indexes(json_object_get(profile, "decisions"), "region", regions) ? NULL : "decisions";
}

static uint32_t site_of(struct cube *cube, const json_t *place, enum path_kind kind)
{
    return cube_site(
        cube, (struct site){kind, text_in(place, "name"), text_in(place, "file"), int_in(place, "line")});
}

static struct region_facts *facts_of(struct analysis *analysis, uint32_t site)
{
    LIST_RESERVE(analysis->regions, site + (size_t)1);
    return &analysis->regions.at[site];
}

static struct cube_process *add_process(struct cube *cube, const json_t *profile)
{
    const json_t *threads = json_object_get(profile, "threads");
    int rank = int_in(profile, "rank"), pid = int_in(profile, "pid");
    bool mpi = json_is_true(json_object_get(profile, "mpi"));
    struct text name = mpi                            ? text_format("rank %d", rank)
                       : int_in(profile, "ranks") > 1 ? text_format("process %d of rank %d", pid, rank)
                                                      : text_format("process %d", pid);
    struct cube_process *process =
        cube_add_process(cube, name.text, text_in(profile, "host"), MAX(json_array_size(threads), 1));
    process->rank = rank;
    process->pid = pid;
    process->mpi = mpi;
    process->usable_cores = int_in(profile, "usable_cores");
    process->partial = json_is_true(json_object_get(profile, "partial"));
    process->began_ns = time_in(profile, "began_ns");
    process->ended_ns = MAX(time_in(profile, "ended_ns"), process->began_ns);
    for (size_t i = 0; i < json_array_size(threads); i++)
        cube->threads.at[process->first_thread + i].master =
            process->first_thread + int_in(json_array_get(threads, i), "master");
    return process;
}

/* Returns the cube's node for each path. A kind from a later version counts as a function. */
static uint32_t *add_paths(struct cube *cube, const json_t *paths)
{
    uint32_t *nodes = heap_alloc(json_array_size(paths), sizeof *nodes);
    for (size_t i = 0; i < json_array_size(paths); i++) {
        const json_t *path = json_array_get(paths, i);
        enum path_kind kind = path_kind_named(text_in(path, "kind"));
        nodes[i] = cube_child(cube, i ? nodes[int_in(path, "parent")] : CUBE_NONE,
                              site_of(cube, path, kind == PATH_KINDS ? PATH_FUNCTION : kind));
    }
    return nodes;
}

static void add_row(struct analysis *analysis, const json_t *row, const json_t *counters, uint32_t node,
                    uint32_t thread)
{
    static const struct {
        const char *key;
        enum metric metric;
    } fields[] = {{"imbalance_ns", METRIC_IMBALANCE}, {"lock_ns", METRIC_LOCK_WAIT},
                  {"fork_ns", METRIC_FORK},           {"folded_ns", METRIC_FOLDED},
                  {"visits", METRIC_VISITS},          {"sent_bytes", METRIC_SENT},
                  {"received_bytes", METRIC_RECEIVED}};
    struct cube *cube = &analysis->cube;
    int64_t rest_ns = time_in(row, "time_ns");
    for (size_t i = 0; i < REGUL_COUNT(fields); i++) {
        int64_t value = time_in(row, fields[i].key);
        cube_add(cube, node, fields[i].metric, thread, value);
        rest_ns -= fields[i].metric < METRIC_TIMES ? value : 0;
    }
    enum path_kind kind = cube_site_of(cube, node)->kind;
    enum metric rest = kind == PATH_MPI         ? METRIC_MPI
                       : kind == PATH_FLUSH     ? METRIC_FLUSH
                       : kind == PATH_TASK_WAIT ? METRIC_TASK_WAIT
                                                : METRIC_WORK;
    cube_add(cube, node, rest, thread, MAX(rest_ns, 0));

    const json_t *values = json_object_get(row, "counters");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const char *name = json_string_value(json_array_get(counters, i));
        int metric = name ? cube_counter(cube, name) : -1;
        if (metric >= 0)
            cube_add(cube, node, metric, thread, bounded(json_array_get(values, i), LARGEST_VALUE));
    }
    if (kind == PATH_REGION) {
        struct region_facts *facts = facts_of(analysis, cube->nodes.at[node].site);
        facts->sampled_ns += (double)time_in(row, "sampled_ns");
        facts->queued_ns += (double)time_in(row, "queued_ns");
    }
}

static struct region_run *find_or_add_run(struct region_facts *facts, const json_t *run)
{
    const char *way = regul_way_names[REGUL_WAY_TURNS];
    for (size_t i = 0; i < REGUL_WAY_COUNT; i++)
        if (strcmp(regul_way_names[i], text_in(run, "way")) == 0)
            way = regul_way_names[i];
    for (size_t i = 0; i < facts->runs.count; i++)
        if (facts->runs.at[i].cores == int_in(run, "cores") && facts->runs.at[i].way == way)
            return &facts->runs.at[i];
    *LIST_APPEND(facts->runs) = (struct region_run){.cores = int_in(run, "cores"), .way = way};
    return LIST_LAST(facts->runs);
}

static void add_region(struct analysis *analysis, json_t *region)
{
    struct region_facts *facts = facts_of(analysis, site_of(&analysis->cube, region, PATH_REGION));
    const json_t *runs = json_object_get(region, "runs");
    double time_ns = 0;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        if (!time_in(run, "calls") || !time_in(run, "time_ns"))
            continue;
        struct region_run *sum = find_or_add_run(facts, run);
        sum->calls += (double)time_in(run, "calls");
        sum->time_ns += (double)time_in(run, "time_ns");
        sum->work_ns += (double)time_in(run, "work_ns");
        sum->imbalance_ns += (double)time_in(run, "imbalance_ns");
        sum->lock_ns += (double)time_in(run, "lock_ns");
        time_ns += (double)time_in(run, "time_ns");
    }
    if (!facts->entry || time_ns > facts->longest_ns) {
        json_decref(facts->entry);
        facts->entry = json_incref(region);
        facts->longest_ns = time_ns;
    }
}

static void add_decisions(struct analysis *analysis, const json_t *profile,
                          const struct cube_process *process)
{
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(profile, "decisions"), i, item) {
        const json_t *region = json_array_get(json_object_get(profile, "regions"), int_in(item, "region"));
        json_int_t site = site_of(&analysis->cube, region, PATH_REGION);
        json_array_append_new(analysis->decisions,
                              json_pack("{so sI si si si so so}", "at",
                                        json_of_ns((double)time_in(item, "at_ns")), "region", site, "rank",
                                        process->rank, "pid", process->pid, "cores", int_in(item, "cores"),
                                        "way", json_printable(text_in(item, "way")), "reason",
                                        json_printable(text_in(item, "reason"))));
    }
}

static void add_timeline(struct analysis *analysis, const json_t *profile, const uint32_t *nodes)
{
    uint32_t process = analysis->cube.processes.count - 1;
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(profile, "timeline"), i, item) {
        struct timeline_step *step = LIST_APPEND(analysis->timeline);
        *step = (struct timeline_step){time_in(item, "at_ns"), time_in(item, "length_ns"), {0}, process};
        for (int level = 0; level < LEVEL_COUNT; level++)
            step->levels[level] = (float)fmin(fmax(number_in(item, level_keys[level]), 0), INT_MAX);
    }
    json_array_foreach (json_object_get(profile, "spans"), i, item)
        *LIST_APPEND(analysis->spans) = (struct timeline_span){
            time_in(item, "at_ns"), time_in(item, "length_ns"), process, nodes[int_in(item, "path")]};
}

static void add_cpus(struct analysis *analysis, const json_t *list, const char *host)
{
    if (!analysis->host_cpus)
        analysis->host_cpus = json_object();
    if (!json_object_get(analysis->host_cpus, host))
        json_object_set_new(analysis->host_cpus, host, json_object());
    for (size_t i = 0; i < json_array_size(list); i++)
        json_object_set_new(json_object_get(analysis->host_cpus, host),
                            text_format("%d", (int)bounded(json_array_get(list, i), INT_MAX)).text,
                            json_true());
}

/* Of several topologies, the first of those with the most ranks is shown. */
static void add_topology(struct analysis *analysis, const json_t *topology, struct cube_process *process)
{
    struct cube *cube = &analysis->cube;
    const json_t *dimensions = json_object_get(topology, "dimensions");
    int sizes[MOST_DIMENSIONS], coordinates[MOST_DIMENSIONS];
    int count = (int)MIN(json_array_size(dimensions), MOST_DIMENSIONS);
    int64_t cells = 1;
    for (int i = 0; i < count; i++) {
        sizes[i] = (int)bounded(json_array_get(dimensions, i), INT_MAX);
        coordinates[i] = (int)bounded(json_array_get(json_object_get(topology, "coordinates"), i), INT_MAX);
        cells = MIN(cells * sizes[i], INT_MAX);
    }
    if (cells > analysis->grid_cells) {
        analysis->grid_cells = cells;
        memset(cube->grid, 0, sizeof cube->grid);
        for (size_t i = 0; i < cube->processes.count; i++)
            cube->processes.at[i].on_grid = false;
    }
    if (cells == analysis->grid_cells && !process->on_grid)
        cube_set_coordinates(cube, process, sizes, coordinates, count);
}

const char *analysis_add_profile(struct analysis *analysis, const json_t *profile)
{
    const char *invalid = invalid_field(profile);
    if (invalid)
        return invalid;
    struct cube_process *process = add_process(&analysis->cube, profile);
    uint32_t *nodes = add_paths(&analysis->cube, json_object_get(profile, "paths"));
    process->root = nodes[0];
    size_t i;
    json_t *item;
    json_array_foreach (json_object_get(profile, "rows"), i, item)
        add_row(analysis, item, json_object_get(profile, "counters"), nodes[int_in(item, "path")],
                process->first_thread + int_in(item, "thread"));
    json_array_foreach (json_object_get(profile, "regions"), i, item)
        add_region(analysis, item);
    json_array_foreach (json_object_get(profile, "topologies"), i, item)
        add_topology(analysis, item, process);
    json_array_foreach (json_object_get(profile, "notes"), i, item)
        if (json_is_string(item))
            analysis_note(analysis, "%s", json_string_value(item));
    add_decisions(analysis, profile, process);
    add_timeline(analysis, profile, nodes);
    add_cpus(analysis, json_object_get(profile, "cpu_list"), process->host);
    free(nodes);
    analysis->profiled = true;
    analysis->partial |= process->partial;
    if (!analysis->command)
        analysis->command = json_incref(json_object_get(profile, "command"));
    return NULL;
}

/* Sorting moves the processes, but not their names, so a name's address tells where its process went. */
void analysis_sort_processes(struct analysis *analysis)
{
    struct cube *cube = &analysis->cube;
    size_t count = cube->processes.count;
    const char **names = heap_alloc(count, sizeof *names);
    uint32_t *moved = heap_alloc(count, sizeof *moved);
    for (size_t i = 0; i < count; i++)
        names[i] = cube->processes.at[i].name;
    cube_sort_processes(cube);
    for (size_t i = 0; i < count; i++)
        while (cube->processes.at[moved[i]].name != names[i])
            moved[i]++;
    for (size_t i = 0; i < analysis->timeline.count; i++)
        analysis->timeline.at[i].process = moved[analysis->timeline.at[i].process];
    for (size_t i = 0; i < analysis->spans.count; i++)
        analysis->spans.at[i].process = moved[analysis->spans.at[i].process];
    free(moved);
    free((void *)names);
}
