/* A part is the folder in which one process of a run is recorded. These functions convert the raw files that
 * the process wrote, its live file and its events, into a profile and a trace. */
#pragma once

#include "libregul/config/filter.h"
#include "libregul/store/live.h"
#include "report/run/json_values.h"
#include "report/run/run_store.h"

struct part {
    struct regul_run *run; /* receives the message of any failure */
    char folder[PATH_MAX];
    bool running;
    int64_t ended_ns; /* on the process's own clock */

    char *bytes;
    size_t size;
    const struct live_process *process;
    const struct live_thread **threads; /* by index; NULL if the process died while adding it */
    uint32_t thread_count;

    /* One for each LIVE_UNIT bytes. It describes the record that starts there, if any. */
    struct part_unit {
        uint32_t number; /* a node's path, a region's index, or one more than the index of a communicator,
                            window or group */
        uint8_t type;
        bool excluded;
    } * units;
    json_t *paths, *regions, *notes; /* as in the profile; regions have only names and addresses */
    json_t *roles;                   /* each path's role in MPI: one of live.h's ROLE_ values */
};

/* Reads and checks the live file. Call part_free even if it fails. */
bool part_load(struct part *part);
void part_free(struct part *part);

/* The record at ref, or NULL if there is none of that type. */
const void *part_record(const struct part *part, live_ref ref, enum live_type type);

/* Returns the next record of that type, or the first one if after is NULL. */
const void *part_next(const struct part *part, const void *after, enum live_type type);

static inline struct part_unit *part_unit(const struct part *part, const void *record)
{
    return &part->units[((const char *)record - part->bytes) / LIVE_UNIT];
}

/* Converts a time on the process's own clock to nanoseconds since 1970 on rank 0's clock. */
int64_t part_time(const struct part *part, int64_t own_ns);

/* Looks up the names, applies the filter, and merges the threads' nodes into paths. See part_paths.c. */
void part_name_paths(struct part *part, const struct regul_filter *filter);

/* Call part_name_paths before these. See part_profile.c and part_events.c. */
json_t *part_profile(const struct part *part);
json_t *part_topologies(const struct part *part);
bool part_write_trace(struct part *part);

/* The profile's lists "timeline", "spans" and "cpu_list". See part_timeline.c. */
json_t *part_steps(const struct part *part);
json_t *part_spans(const struct part *part);
json_t *part_cpus(const struct part *part);

/* Joins the traces of the finished parts. See part_join.c. */
bool part_join_traces(struct regul_run *run);
