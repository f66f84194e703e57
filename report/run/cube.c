#include "report/run/cube.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/hash.h"
#include "libregul/base/util.h"

#define LARGEST_AXIS (1 << 20)

const char *const path_kind_names[PATH_KINDS] = {
    [PATH_PROGRAM] = "program",
    [PATH_FUNCTION] = "function",
    [PATH_PHASE] = "phase",
    [PATH_REGION] = "region",
    [PATH_BARRIER] = "barrier",
    [PATH_IMPLICIT_BARRIER] = "implicit_barrier",
    [PATH_CRITICAL] = "critical",
    [PATH_LOCK] = "lock",
    [PATH_ORDERED] = "ordered",
    [PATH_TASK] = "task",
    [PATH_TASK_WAIT] = "task_wait",
    [PATH_OPENMP] = "openmp",
    [PATH_MPI] = "mpi",
    [PATH_FLUSH] = "flush",
};

enum path_kind path_kind_named(const char *name)
{
    enum path_kind kind = 0;
    while (kind < PATH_KINDS && strcmp(name, path_kind_names[kind]) != 0)
        kind++;
    return kind;
}

uint32_t cube_site(struct cube *cube, struct site site)
{
    struct regul_map_key key = {regul_hash_string(site.name), regul_hash_string(site.file),
                                (uint64_t)site.kind << 32 | (uint32_t)site.line};
    uint64_t found = regul_map_get(&cube->site_numbers, key);
    if (found)
        return found - 1;
    site.name = heap_printable(site.name);
    site.file = heap_printable(site.file);
    *LIST_APPEND(cube->sites) = site;
    heap_map_set(&cube->site_numbers, key, cube->sites.count);
    return cube->sites.count - 1;
}

uint32_t cube_child(struct cube *cube, uint32_t parent, uint32_t site)
{
    uint64_t found = regul_map_get(&cube->children, REGUL_KEY(parent, site));
    if (found)
        return found - 1;
    uint32_t node = cube->nodes.count;
    uint32_t region = parent == CUBE_NONE ? CUBE_NONE : cube->nodes.at[parent].region;
    if (region == CUBE_NONE && cube->sites.at[site].kind == PATH_REGION)
        region = node;
    *LIST_APPEND(cube->nodes) = (struct node){.parent = parent, .site = site, .region = region};
    heap_map_set(&cube->children, REGUL_KEY(parent, site), node + 1);
    return node;
}

int cube_counter(struct cube *cube, const char *name)
{
    for (size_t i = 0; i < cube->counters.count; i++)
        if (strcmp(cube->counters.at[i], name) == 0)
            return METRIC_COUNT + (int)i;
    if (METRIC_COUNT + cube->counters.count == METRICS_AND_COUNTERS)
        return -1;
    *LIST_APPEND(cube->counters) = heap_printable(name);
    return METRIC_COUNT + (int)cube->counters.count - 1;
}

struct cube_process *cube_add_process(struct cube *cube, const char *name, const char *host, uint32_t threads)
{
    uint32_t first = cube->threads.count;
    for (uint32_t thread = first; thread < first + threads; thread++)
        *LIST_APPEND(cube->threads) =
            (struct cube_thread){.process = cube->processes.count, .master = thread};
    struct cube_process *process = LIST_APPEND(cube->processes);
    *process = (struct cube_process){.name = heap_printable(name),
                                     .host = heap_printable(host),
                                     .first_thread = first,
                                     .thread_count = threads};
    return process;
}

void cube_set_coordinates(struct cube *cube, struct cube_process *process, const int *sizes,
                          const int *coordinates, int dimensions)
{
    int64_t grid[CUBE_AXES] = {1, 1, 1}, place[CUBE_AXES] = {0};
    for (int i = 0; i < dimensions; i++) {
        int axis = MIN(i, CUBE_AXES - 1);
        if (coordinates[i] < 0 || coordinates[i] >= sizes[i] || grid[axis] * sizes[i] > LARGEST_AXIS)
            return;
        grid[axis] *= sizes[i];
        place[axis] = place[axis] * sizes[i] + coordinates[i];
    }
    for (int axis = 0; axis < CUBE_AXES; axis++) {
        cube->grid[axis] = MAX(cube->grid[axis], (int)grid[axis]);
        process->coordinates[axis] = (int)place[axis];
    }
    process->on_grid = true;
}

struct row *cube_grow_row(struct cube *cube, uint32_t node, int metric)
{
    struct row **place = &cube->nodes.at[node].rows[metric];
    struct row *row = *place ? *place : (*place = heap_alloc(1, sizeof *row));
    row->values = heap_grow(row->values, &row->capacity, cube->threads.count, sizeof *row->values);
    return row;
}

int64_t cube_get(const struct cube *cube, uint32_t node, int metric, uint32_t thread)
{
    const struct row *row = cube->nodes.at[node].rows[metric];
    return row && thread < row->capacity ? row->values[thread] : 0;
}

int64_t cube_sum(const struct cube *cube, uint32_t node, int metric)
{
    const struct row *row = cube->nodes.at[node].rows[metric];
    return row ? row->sum : 0;
}

uint32_t cube_greatest_thread(const struct cube *cube, uint32_t node, int metric)
{
    uint32_t best = 0;
    for (uint32_t thread = 1; thread < cube->threads.count; thread++)
        if (cube_get(cube, node, metric, thread) > cube_get(cube, node, metric, best))
            best = thread;
    return best;
}

int64_t cube_time(const struct cube *cube, uint32_t node, uint32_t thread)
{
    int64_t time_ns = 0;
    for (int metric = 0; metric < METRIC_TIMES; metric++)
        time_ns += cube_get(cube, node, metric, thread);
    return time_ns;
}

void cube_move(struct cube *cube, uint32_t node, enum metric from, enum metric to, uint32_t thread,
               int64_t time_ns)
{
    int64_t present_ns = cube_get(cube, node, from, thread), moved_ns = MIN(time_ns, present_ns);
    cube_add(cube, node, from, thread, -moved_ns);
    cube_add(cube, node, to, thread, moved_ns);
}

static int by_rank(const void *left, const void *right)
{
    const struct cube_process *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->mpi != b->mpi)
        return b->mpi - a->mpi;
    if (a->began_ns != b->began_ns)
        return a->began_ns < b->began_ns ? -1 : 1;
    return a->first_thread < b->first_thread ? -1 : 1;
}

static void reorder_row(struct row *row, const uint32_t *sources, size_t threads)
{
    int64_t *values = heap_alloc(threads, sizeof *values);
    for (size_t thread = 0; thread < threads; thread++)
        values[thread] = sources[thread] < row->capacity ? row->values[sources[thread]] : 0;
    free(row->values);
    row->values = values;
    row->capacity = threads;
}

void cube_sort_processes(struct cube *cube)
{
    if (cube->processes.count < 2)
        return;
    qsort(cube->processes.at, cube->processes.count, sizeof *cube->processes.at, by_rank);
    uint32_t *sources = heap_alloc(cube->threads.count, sizeof *sources), next = 0;
    struct cube_thread *threads = heap_alloc(cube->threads.capacity, sizeof *threads);
    for (uint32_t i = 0; i < cube->processes.count; i++) {
        struct cube_process *process = &cube->processes.at[i];
        uint32_t before = process->first_thread;
        process->first_thread = next;
        for (uint32_t thread = before; thread < before + process->thread_count; sources[next++] = thread++)
            threads[next] =
                (struct cube_thread){i, cube->threads.at[thread].master - before + process->first_thread};
    }
    free(cube->threads.at);
    cube->threads.at = threads;
    for (size_t node = 0; node < cube->nodes.count; node++)
        for (int metric = 0; metric < METRICS_AND_COUNTERS; metric++)
            if (cube->nodes.at[node].rows[metric])
                reorder_row(cube->nodes.at[node].rows[metric], sources, cube->threads.count);
    free(sources);
}

/* Gets a thread's time on each path. The paths within a region count towards the outermost region. */
static void gather_time(const struct cube *cube, uint32_t thread, int64_t *times_ns)
{
    memset(times_ns, 0, cube->nodes.count * sizeof *times_ns);
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        uint32_t region = cube->nodes.at[node].region;
        times_ns[region == CUBE_NONE ? node : region] += cube_time(cube, node, thread);
    }
}

void cube_derive_idle(struct cube *cube)
{
    int64_t *masters_ns = heap_alloc(2 * cube->nodes.count, sizeof(int64_t));
    int64_t *own_ns = masters_ns + cube->nodes.count;
    uint32_t gathered = CUBE_NONE;
    for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
        uint32_t master = cube->threads.at[thread].master;
        if (master == thread)
            continue;
        if (master != gathered)
            gather_time(cube, gathered = master, masters_ns);
        gather_time(cube, thread, own_ns);
        for (uint32_t node = 0; node < cube->nodes.count; node++)
            cube_add(cube, node, METRIC_IDLE, thread, MAX(masters_ns[node] - own_ns[node], 0));
    }
    free(masters_ns);
}

struct text cube_thread_name(const struct cube *cube, uint32_t thread)
{
    const struct cube_process *process = &cube->processes.at[cube->threads.at[thread].process];
    struct text name = process->mpi ? text_format("rank %d", process->rank) : text_shorten(process->name, 30);
    if (cube->processes.count == 1)
        return text_format("thread %u", thread);
    return process->thread_count == 1
               ? name
               : text_format("%s, thread %u", name.text, thread - process->first_thread);
}

void cube_free(struct cube *cube)
{
    for (size_t i = 0; i < cube->sites.count; i++) {
        free((char *)cube->sites.at[i].name);
        free((char *)cube->sites.at[i].file);
    }
    for (size_t i = 0; i < cube->nodes.count; i++) {
        for (int metric = 0; metric < METRICS_AND_COUNTERS; metric++) {
            struct row *row = cube->nodes.at[i].rows[metric];
            free(row ? row->values : NULL);
            free(row);
        }
    }
    for (size_t i = 0; i < cube->processes.count; i++) {
        free(cube->processes.at[i].name);
        free(cube->processes.at[i].host);
    }
    for (size_t i = 0; i < cube->counters.count; i++)
        free(cube->counters.at[i]);
    free(cube->sites.at);
    free(cube->nodes.at);
    free(cube->processes.at);
    free(cube->threads.at);
    free(cube->counters.at);
    regul_map_free(&cube->site_numbers);
    regul_map_free(&cube->children);
    *cube = (struct cube){0};
}
