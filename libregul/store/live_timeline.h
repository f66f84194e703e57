/* The records of the live file from which the timeline is made. A track has a fixed size however long the
 * process runs, so extending it needs no memory and no system call. Not thread-safe: callers must serialize.
 */
#pragma once

#include <sched.h>

#include "libregul/store/live.h"

#define LIVE_SLICES 1024
#define LIVE_LEVELS 3
#define LIVE_DAEMON_TRACK UINT32_MAX /* in place of a thread */

/* The levels in a master's track. The last two are 1 or 0. */
enum {
    TRACK_CORES,
    TRACK_MPI,
    TRACK_SERIAL,
};

/* The levels in the track of what the daemon did. A fill job's own track has only the second. */
enum {
    TRACK_CLAIMED,
    TRACK_JOBS,
    TRACK_WAITING,
};

struct live_levels {
    int32_t at[LIVE_LEVELS];
};

/* Three levels over time, in slices that count from origin_ns. When they run out, they are merged in pairs.
 */
struct live_track {
    struct live_head head;
    uint32_t thread;
    uint32_t shift;            /* a slice lasts 2 to this power nanoseconds */
    struct live_levels levels; /* from until_ns on */
    int64_t origin_ns, from_ns, until_ns;
    int64_t sums[LIVE_SLICES][LIVE_LEVELS]; /* of a level times nanoseconds */
};

/* Calls of one node that followed each other closely. */
struct live_span {
    struct live_head head;
    live_ref node;
    int64_t from_ns, until_ns;
};

struct live_cpus {
    struct live_head head;
    cpu_set_t allowed;
};

/* The track must be zeroed. */
void live_track_begin(struct live_track *track, uint32_t thread, int64_t origin_ns, int64_t from_ns);

/* Extends the track to that time with the levels that it had, and then gives it new ones. */
void live_track_set(struct live_track *track, struct live_levels levels, int64_t now_ns);

/* The daemon counts the jobs that run among those that want a core. */
static inline struct live_levels live_daemon_levels(int claimed, int jobs, int wanting)
{
    return (struct live_levels){{claimed, jobs, wanting > jobs ? wanting - jobs : 0}};
}
