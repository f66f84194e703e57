#include "ompt_tool/record/timeline.h"

#include "libregul/base/util.h"
#include "ompt_tool/control/claims.h"
#include "ompt_tool/control/monitor.h"
#include "ompt_tool/process/daemon_log.h"

#define LEAST_GAP_NS REGUL_MS
#define GAPS_PER_AGE 64 /* a pause ends a span if it is longer than the process's age divided by this */
#define LONG_WAIT_NS (10 * REGUL_MS) /* after this, a rank that waits in MPI lends its cores to jobs */

static const struct live_levels serial = {{[TRACK_CORES] = 1, [TRACK_SERIAL] = 1}};

/* The first thread's track begins with the process, and another's with its first call. */
static struct live_track *track_of(struct record_thread *thread, int64_t now_ns)
{
    struct live_thread *live = thread->live;
    if (!live->track && live->master == live->index) {
        struct live_track *track = record_track(live->index, live->index ? now_ns : 0);
        if (track)
            track->levels = serial;
        live->track = record_ref(track);
    }
    return record_at(live->track);
}

static void extend_span(struct live_node *node, int64_t began_ns, int64_t now_ns, int64_t age_ns)
{
    struct live_span *span = record_at(node->span);
    if (span && began_ns - span->until_ns <= MAX(age_ns / GAPS_PER_AGE, LEAST_GAP_NS)) {
        span->until_ns = now_ns;
    } else if ((span = record_allocate(sizeof *span))) {
        *span = (struct live_span){span->head, record_ref(node), began_ns, now_ns};
        node->span = record_publish(span, LIVE_SPAN);
    }
}

void record_timeline_set_cores(struct record_thread *thread, int cores, int64_t now_ns)
{
    struct live_track *track = track_of(thread, now_ns);
    if (track && (track->levels.at[TRACK_CORES] != cores || track->levels.at[TRACK_SERIAL]))
        live_track_set(track, (struct live_levels){{[TRACK_CORES] = cores}}, now_ns);
}

void record_timeline_end_call(struct record_thread *thread, struct live_node *node, int64_t began_ns,
                              int64_t now_ns)
{
    struct live_track *track = track_of(thread, began_ns);
    if (!track)
        return;
    live_track_set(track, serial, now_ns);
    extend_span(node, began_ns, now_ns, now_ns - track->origin_ns);
}

/* A rank without a monitor hears from the daemon only during its long waits. */
static void log_jobs_during_wait(int64_t began_ns, int64_t now_ns)
{
    if (now_ns - began_ns <= LONG_WAIT_NS || monitor_is_running())
        return;
    daemon_log_set(live_daemon_levels(0, daemon_offer.jobs_running, daemon_offer.waiting),
                   began_ns + LONG_WAIT_NS);
    daemon_log_set((struct live_levels){0}, now_ns);
}

void record_timeline_end_mpi(struct record_thread *thread, struct live_node *node, int64_t began_ns,
                             int64_t now_ns)
{
    struct live_track *track = track_of(thread, began_ns);
    if (!track)
        return;
    struct live_levels outside = track->levels;
    live_track_set(track,
                   (struct live_levels){{[TRACK_CORES] = outside.at[TRACK_CORES] - 1, [TRACK_MPI] = 1}},
                   began_ns);
    live_track_set(track, outside, now_ns);
    extend_span(node, began_ns, now_ns, now_ns - track->origin_ns);
    log_jobs_during_wait(began_ns, now_ns);
}
