#include "report/output/document_timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/run/json_values.h"

#define LONGEST_NS 1e17
#define SLICES 200
#define MOST_FINE_SLICES 1000
#define MOST_LANE_CELLS 100000 /* with more processes, the lanes get fewer slices, down to SLICES */

typedef float levels[LEVEL_COUNT];

struct slices {
    const struct analysis *analysis;
    int64_t began_ns;
    double slice_ns;
    size_t count;
    levels *lanes; /* by process and slice */
    levels *total; /* by slice */
};

static levels *lane_of(const struct slices *slices, size_t process)
{
    return slices->lanes + process * slices->count;
}

/* Returns the place of a time, counted in slices. */
static double place_of(const struct slices *slices, int64_t at_ns)
{
    return fmin(fmax((double)(at_ns - slices->began_ns) / slices->slice_ns, 0), (double)slices->count);
}

static void add_step(struct slices *slices, const struct timeline_step *step)
{
    double from = place_of(slices, step->at_ns), to = place_of(slices, step->at_ns + step->length_ns);
    for (size_t slice = (size_t)from; (double)slice < to; slice++) {
        float part = (float)(fmin(to, (double)slice + 1) - fmax(from, (double)slice));
        for (int level = 0; level < LEVEL_COUNT; level++)
            lane_of(slices, step->process)[slice][level] += step->levels[level] * part;
    }
}

/* Returns the list of a rank's --fill jobs, or NULL. */
static const json_t *fill_jobs_of(const struct analysis *analysis, int rank)
{
    for (size_t i = 0; i < json_array_size(analysis->ranks); i++) {
        const json_t *ending = json_array_get(analysis->ranks, i);
        if (integer_in(ending, "rank") == rank)
            return json_array_size(json_object_get(ending, "jobs")) ? json_object_get(ending, "jobs") : NULL;
    }
    return NULL;
}

static int64_t time_in(const json_t *object, const char *key)
{
    return (int64_t)fmin(fmax(number_in(object, key), -LONGEST_NS), LONGEST_NS);
}

/* A job's supervisor knows when it ran. A process hears that late, and not before its first region. */
static void take_fill_jobs(struct slices *slices, uint32_t process, const json_t *jobs)
{
    if (!json_is_array(json_object_get(json_array_get(jobs, 0), "ran")))
        return;
    for (size_t slice = 0; slice < slices->count; slice++)
        lane_of(slices, process)[slice][LEVEL_JOBS] = 0;
    for (size_t job = 0; job < json_array_size(jobs); job++) {
        const json_t *ran = json_object_get(json_array_get(jobs, job), "ran");
        for (size_t i = 0; i < json_array_size(ran); i++) {
            const json_t *step = json_array_get(ran, i);
            float share = (float)fmin(fmax(number_in(step, "share"), 0), 1);
            add_step(slices, &(struct timeline_step){time_in(step, "at_ns"),
                                                     MAX(time_in(step, "length_ns"), 0),
                                                     {[LEVEL_JOBS] = share},
                                                     process});
        }
    }
}

/* Adds a process to its host's sums. Processes with the same daemon report the same jobs, so only the highest
 * count is added. 'counted' has the highest so far. */
static void add_process(const struct slices *slices, size_t process, float usable, levels *sums,
                        levels *counted)
{
    for (size_t slice = 0; slice < slices->count; slice++) {
        float *own = lane_of(slices, process)[slice];
        own[LEVEL_CORES] = fminf(own[LEVEL_CORES], usable);
        for (int level = 0; level < LEVEL_COUNT; level++) {
            bool shared = level == LEVEL_JOBS || level == LEVEL_WAITING;
            sums[slice][level] += shared ? fmaxf(own[level] - counted[slice][level], 0) : own[level];
            counted[slice][level] = fmaxf(counted[slice][level], own[level]);
        }
    }
}

/* Threads that outnumber the cores share them. A job is stopped a moment before the process hears of that. */
static void add_within_cores(struct slices *slices, levels *sums, float cores)
{
    for (size_t slice = 0; slice < slices->count; slice++) {
        float *sum = sums[slice];
        sum[LEVEL_CORES] = fminf(sum[LEVEL_CORES], cores);
        sum[LEVEL_CLAIMED] = fminf(sum[LEVEL_CLAIMED], cores);
        sum[LEVEL_JOBS] = fminf(sum[LEVEL_JOBS], cores - sum[LEVEL_CORES]);
        for (int level = 0; level < LEVEL_COUNT; level++)
            slices->total[slice][level] += sum[level];
    }
}

/* Adds the host of that process, which must be its first, and marks its processes as done. A rank with --fill
 * has a daemon of its own, and all other processes on the host share one. */
static void add_host(struct slices *slices, size_t first, bool *done)
{
    const struct analysis *analysis = slices->analysis;
    const struct cube_process *processes = analysis->cube.processes.at;
    levels *sums = heap_alloc(3 * slices->count, sizeof *sums);
    levels *counted_for_host = sums + slices->count, *counted_for_rank = counted_for_host + slices->count;
    float cores = 0;
    int rank = -1;
    for (size_t i = first; i < analysis->cube.processes.count; i++) {
        if (done[i] || strcmp(processes[i].host, processes[first].host) != 0)
            continue;
        done[i] = true;
        if (processes[i].rank != rank)
            memset(counted_for_rank, 0, slices->count * sizeof *counted_for_rank);
        rank = processes[i].rank;
        float usable = processes[i].usable_cores ? (float)processes[i].usable_cores : INFINITY;
        const json_t *jobs = fill_jobs_of(analysis, rank);
        take_fill_jobs(slices, i, jobs);
        add_process(slices, i, usable, sums, jobs ? counted_for_rank : counted_for_host);
        cores += usable;
    }
    size_t cpus = json_object_size(json_object_get(analysis->host_cpus, processes[first].host));
    add_within_cores(slices, sums, cpus ? fminf(cores, (float)cpus) : cores);
    free(sums);
}

static struct slices make_slices(const struct analysis *analysis, int64_t began_ns, int64_t ended_ns,
                                 size_t count)
{
    size_t processes = analysis->cube.processes.count;
    struct slices slices = {analysis,
                            began_ns,
                            (double)MAX(ended_ns - began_ns, 1) / (double)count,
                            count,
                            heap_alloc(processes * count, sizeof(levels)),
                            heap_alloc(count, sizeof(levels))};
    for (size_t i = 0; i < analysis->timeline.count; i++)
        if (analysis->timeline.at[i].process < processes)
            add_step(&slices, &analysis->timeline.at[i]);
    bool *done = heap_alloc(processes, sizeof *done);
    for (size_t i = 0; i < processes; i++)
        if (!done[i])
            add_host(&slices, i, done);
    free(done);
    return slices;
}

static void free_slices(struct slices *slices)
{
    free(slices->lanes);
    free(slices->total);
}

/* Whole numbers take less room in the page. */
static json_t *describe_level(const struct slices *slices, levels *values, int level, double most)
{
    json_t *row = json_array();
    for (size_t slice = 0; slices->analysis->timeline.count && slice < slices->count; slice++) {
        double value = round(fmin(values[slice][level], most) * 1000) / 1000;
        json_array_append_new(row,
                              value == floor(value) ? json_integer((json_int_t)value) : json_real(value));
    }
    return row;
}

static json_t *describe_total(const struct slices *slices)
{
    json_t *timeline = json_pack("{so}", "step", json_of_ns(slices->slice_ns));
    for (int level = 0; level < LEVEL_COUNT; level++)
        json_object_set_new(timeline, level_keys[level],
                            describe_level(slices, slices->total, level, INT32_MAX));
    return timeline;
}

static json_t *describe_lanes(const struct slices *slices)
{
    const struct analysis *analysis = slices->analysis;
    json_t *lanes = json_array();
    for (size_t i = 0; i < analysis->cube.processes.count; i++) {
        levels *lane = lane_of(slices, i);
        json_array_append_new(lanes, json_pack("{so so so s[]}", "cores",
                                               describe_level(slices, lane, LEVEL_CORES, INT32_MAX), "mpi",
                                               describe_level(slices, lane, LEVEL_MPI, 1), "serial",
                                               describe_level(slices, lane, LEVEL_SERIAL, 1), "spans"));
    }
    for (size_t i = 0; i < analysis->spans.count; i++) {
        const struct timeline_span *span = &analysis->spans.at[i];
        json_array_append_new(json_object_get(json_array_get(lanes, span->process), "spans"),
                              json_pack("[Iii]", (json_int_t)span->node, (int)place_of(slices, span->at_ns),
                                        (int)ceil(place_of(slices, span->at_ns + span->length_ns))));
    }
    return lanes;
}

static json_t *describe_detail(const struct analysis *analysis, int64_t began_ns, int64_t ended_ns)
{
    size_t count = MOST_LANE_CELLS / MAX(analysis->cube.processes.count, 1);
    struct slices slices =
        make_slices(analysis, began_ns, ended_ns, MIN(MAX(count, SLICES), MOST_FINE_SLICES));
    json_t *detail = describe_total(&slices);
    json_object_set_new(detail, "lanes", describe_lanes(&slices));
    free_slices(&slices);
    return detail;
}

json_t *document_timeline(const struct analysis *analysis, int64_t began_ns, int64_t ended_ns,
                          bool with_detail)
{
    struct slices slices = make_slices(analysis, began_ns, ended_ns, SLICES);
    json_t *timeline = describe_total(&slices);
    free_slices(&slices);
    json_object_set_new(timeline, "began", json_of_ns((double)began_ns));
    if (with_detail)
        json_object_set_new(timeline, "detail", describe_detail(analysis, began_ns, ended_ns));
    return timeline;
}
