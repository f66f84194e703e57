/* All that is known of one run, from its profiles, its trace, or both. */
#pragma once

#include <jansson.h>

#include "report/run/cube.h"
#include "report/trace/analysers.h"
#include "report/trace/worst_delays.h"

/* The sums over all processes of a region's calls that ran in one way on one number of cores. */
struct region_run {
    int cores;
    const char *way;
    double calls, time_ns, work_ns, imbalance_ns, lock_ns;
};

/* What the profiles record about a region, apart from the figures in the cube. */
struct region_facts {
    json_t *entry; /* its entry in the profile of the process that spent longest in it */
    double longest_ns;
    LIST(struct region_run) runs;
    double sampled_ns, queued_ns;
};

/* The quantities that the timeline shows. */
enum level {
    LEVEL_CORES, /* in use outside MPI */
    LEVEL_CLAIMED,
    LEVEL_JOBS,
    LEVEL_WAITING,
    LEVEL_MPI,    /* the masters that are in MPI */
    LEVEL_SERIAL, /* the masters that are outside regions and MPI */
    LEVEL_COUNT,
};

extern const char *const level_keys[LEVEL_COUNT]; /* in JSON */

/* The mean levels over an interval. A process's steps may overlap, and then add up. */
struct timeline_step {
    int64_t at_ns, length_ns;
    float levels[LEVEL_COUNT];
    uint32_t process; /* its index in the cube */
};

/* An interval in which a process was often in a region or an MPI call. */
struct timeline_span {
    int64_t at_ns, length_ns;
    uint32_t process, node;
};

struct analysis {
    const char *source;
    struct cube cube;
    bool profiled, traced, partial;
    bool damaged;           /* a file could not be read, and a message has named it */
    bool lacks_partners;    /* the trace lacks a rank that others may have waited for */
    double core_per_thread; /* below 1 where the ranks have more threads than their hosts have CPUs */
    int64_t events;
    struct worst_delay delays[WORST_DELAYS];
    json_t *command, *notes, *ranks, *memory;
    LIST(struct region_facts) regions; /* indexed by site, up to its capacity; its count is unused */
    LIST(struct timeline_step) timeline;
    LIST(struct timeline_span) spans;
    json_t *host_cpus;  /* for each host an object, whose keys are the CPUs that its processes may use */
    json_t *decisions;  /* as in the report, except that "region" is a site */
    int64_t grid_cells; /* of the topology in the cube */
};

/* Reads a run directory or an OTF2 anchor. Collective; analyser 0 gets the result. scratch is the folder for
 * temporary files, or NULL. If there is nothing to report, it prints a message and returns false. Call
 * analysis_free in both cases. */
bool analysis_read(struct analysis *analysis, const char *source, const struct analysers *analysers,
                   const char *scratch);
void analysis_free(struct analysis *analysis);

/* Adds a sentence for the user, unless it is there already. */
void analysis_note(struct analysis *analysis, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds one process and returns NULL, or adds nothing and returns the name of an invalid field. */
const char *analysis_add_profile(struct analysis *analysis, const json_t *profile);

/* Adds a trace's analysis to what the profiles say, or takes it over if there are none. */
struct trace_result;
void analysis_add_trace(struct analysis *analysis, struct trace_result *trace);

/* Sorts the cube's processes, and renumbers them in the timeline. Call it after the last profile. */
void analysis_sort_processes(struct analysis *analysis);
