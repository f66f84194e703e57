/* A run's figures by metric, call path and thread, as in Scalasca's Cube, from a profile or a trace. Values
 * are integers, so sums do not depend on the order of addition. They exclude a path's children. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "report/run/heap.h"
#include "report/run/metrics.h"
#include "report/run/text.h"

#define CUBE_NONE UINT32_MAX
#define CUBE_AXES 3

enum path_kind {
    PATH_PROGRAM,
    PATH_FUNCTION,
    PATH_PHASE,
    PATH_REGION,
    PATH_BARRIER,
    PATH_IMPLICIT_BARRIER,
    PATH_CRITICAL,
    PATH_LOCK,
    PATH_ORDERED,
    PATH_TASK,
    PATH_TASK_WAIT,
    PATH_OPENMP, /* any other time in the runtime */
    PATH_MPI,
    PATH_FLUSH,
    PATH_KINDS,
};

extern const char *const path_kind_names[PATH_KINDS];

/* Returns PATH_KINDS for an unknown name. */
enum path_kind path_kind_named(const char *name);

/* A function, construct or MPI call in the source. Several call paths may end at one site. */
struct site {
    enum path_kind kind;
    const char *name, *file;
    int line;
};

struct row {
    size_t capacity;
    int64_t *values; /* by thread */
    int64_t sum;
};

/* A call path. Parents come before their children. */
struct node {
    uint32_t parent, site;
    uint32_t region; /* the outermost region at or above it, or CUBE_NONE */
    struct row *rows[METRICS_AND_COUNTERS];
};

struct cube_process {
    char *name, *host;
    int rank, pid;    /* the pid is 0 if unknown */
    int usable_cores; /* 0 if unknown */
    bool mpi, partial, on_grid;
    int coordinates[CUBE_AXES];
    int64_t began_ns, ended_ns;
    uint32_t root;
    uint32_t first_thread, thread_count;
};

struct cube_thread {
    uint32_t process;
    uint32_t master; /* the thread that starts its team, or itself */
};

struct cube {
    LIST(struct site) sites;
    LIST(struct node) nodes;
    LIST(struct cube_process) processes;
    LIST(struct cube_thread) threads;
    LIST(char *) counters; /* the names of the metrics from METRIC_COUNT on */
    int grid[CUBE_AXES];   /* the Cartesian topology's sizes, or zeroes */
    struct regul_map site_numbers, children;
};

/* These return the index of a site or a node, and add it if it is new. A site's texts are copied. */
uint32_t cube_site(struct cube *cube, struct site site);
uint32_t cube_child(struct cube *cube, uint32_t parent, uint32_t site);

/* Returns the counter's metric, or -1 if there are too many. */
int cube_counter(struct cube *cube, const char *name);

/* Adds a process and its threads, each its own master. */
struct cube_process *cube_add_process(struct cube *cube, const char *name, const char *host,
                                      uint32_t threads);

/* Puts a process on a Cartesian topology. Dimensions beyond the third are folded into the third. */
void cube_set_coordinates(struct cube *cube, struct cube_process *process, const int *sizes,
                          const int *coordinates, int dimensions);

struct row *cube_grow_row(struct cube *cube, uint32_t node, int metric);

static inline void cube_add(struct cube *cube, uint32_t node, int metric, uint32_t thread, int64_t value)
{
    if (!value)
        return;
    struct row *row = cube->nodes.at[node].rows[metric];
    if (!row || thread >= row->capacity)
        row = cube_grow_row(cube, node, metric);
    row->values[thread] += value;
    row->sum += value;
}

int64_t cube_get(const struct cube *cube, uint32_t node, int metric, uint32_t thread);

/* Returns the sum over all threads. */
int64_t cube_sum(const struct cube *cube, uint32_t node, int metric);

/* Of threads with equal values, it returns the first. */
uint32_t cube_greatest_thread(const struct cube *cube, uint32_t node, int metric);

/* Returns a thread's whole time on a path: the sum of the metrics before METRIC_TIMES. */
int64_t cube_time(const struct cube *cube, uint32_t node, uint32_t thread);

/* Moves time from one metric to another, but no more than the first metric has. */
void cube_move(struct cube *cube, uint32_t node, enum metric from, enum metric to, uint32_t thread,
               int64_t time_ns);

/* Sorts the processes by rank. Within a rank the MPI process is first, and the others follow by start
 * time. */
void cube_sort_processes(struct cube *cube);

/* Charges each worker's time outside its teams to the path where its master was meanwhile. Call it once. */
void cube_derive_idle(struct cube *cube);

static inline const struct site *cube_site_of(const struct cube *cube, uint32_t node)
{
    return &cube->sites.at[cube->nodes.at[node].site];
}

/* "thread 1", "rank 2" or "rank 2, thread 1". */
struct text cube_thread_name(const struct cube *cube, uint32_t thread);

void cube_free(struct cube *cube);
