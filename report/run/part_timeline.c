#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/store/live_timeline.h"
#include "report/run/heap.h"
#include "report/run/json_values.h"
#include "report/run/part.h"

#define LONGEST_NS (INT64_C(1) << 56)
#define MOST_SHIFT 46
#define MOST_LEVEL (1 << 16)
#define PRECISION 256.0   /* a mean level is rounded to this part of 1, so that equal steps merge */
#define LEAST_SPANNED 500 /* a path has spans if it takes the process's time divided by this */

struct step {
    int64_t at_ns, length_ns;
    double own[LIVE_LEVELS], daemon[LIVE_LEVELS];
};

static json_int_t run_time_ns(const struct part *part, int64_t own_ns)
{
    return part_time(part, own_ns) - integer_in(part->run->header, "began_unix_ns");
}

static const void *next_record(const struct part *part, const void *after, enum live_type type, size_t size)
{
    const struct live_head *head = part_next(part, after, type);
    while (head && head->size < size)
        head = part_next(part, head, type);
    return head;
}

static bool track_is_valid(const struct part *part, const struct live_track *track)
{
    bool valid = track->shift <= MOST_SHIFT && track->origin_ns == part->process->began_ns &&
                 track->origin_ns >= 0 && track->origin_ns <= track->from_ns &&
                 track->from_ns <= track->until_ns && track->until_ns < LONGEST_NS &&
                 (track->until_ns - track->origin_ns) >> track->shift < LIVE_SLICES;
    for (int level = 0; valid && level < LIVE_LEVELS; level++) {
        valid = track->levels.at[level] >= 0 && track->levels.at[level] < MOST_LEVEL;
        for (int slice = 0; valid && slice < LIVE_SLICES; slice++)
            valid = track->sums[slice][level] >= 0 && track->sums[slice][level] >> track->shift < MOST_LEVEL;
    }
    return valid;
}

/* Copies a thread's track, since the process may still write it. Returns false if there is no valid one. */
static bool copy_track(const struct part *part, uint32_t thread, struct live_track *copy)
{
    for (const struct live_track *at = NULL; (at = next_record(part, at, LIVE_TRACK, sizeof *at));) {
        if (at->thread == thread) {
            *copy = *at;
            return track_is_valid(part, copy);
        }
    }
    return false;
}

/* The recorder adds an MPI call only when it returns, which it does not in a rank that is killed there. */
static void extend_to_end(const struct part *part, struct live_track *track)
{
    const struct live_thread *thread = part->threads[track->thread];
    const struct live_node *open = thread ? part_record(part, thread->open, LIVE_NODE) : NULL;
    int64_t ended_ns = MIN(part->ended_ns, LONGEST_NS);
    if (open && open->kind == KIND_MPI) {
        struct live_levels in_mpi = {
            {[TRACK_CORES] = MAX(track->levels.at[TRACK_CORES] - 1, 0), [TRACK_MPI] = 1}};
        live_track_set(track, in_mpi, MAX(MIN(thread->since_ns, ended_ns), 0));
    }
    if (track->thread == 0 || (open && !track->levels.at[TRACK_SERIAL]))
        live_track_set(track, track->levels, MAX(ended_ns, 0));
}

/* Gets the mean levels between two times, which count from the track's origin. */
static void read_means(const struct live_track *track, int64_t from_ns, int64_t until_ns, double *means)
{
    int64_t first_ns = track->from_ns - track->origin_ns, last_ns = track->until_ns - track->origin_ns;
    for (int level = 0; level < LIVE_LEVELS; level++) {
        double sum = 0;
        for (int64_t slice = from_ns >> track->shift; slice << track->shift < MIN(until_ns, last_ns);
             slice++) {
            int64_t low_ns = MAX(slice << track->shift, first_ns),
                    high_ns = MIN((slice + 1) << track->shift, last_ns);
            int64_t shared_ns = MIN(high_ns, until_ns) - MAX(low_ns, from_ns);
            if (shared_ns > 0)
                sum += (double)track->sums[slice][level] * (double)shared_ns / (double)(high_ns - low_ns);
        }
        means[level] = round(sum / (double)(until_ns - from_ns) * PRECISION) / PRECISION;
    }
}

static bool has_same_levels(const struct step *one, const struct step *other)
{
    bool same = true;
    for (int level = 0; level < LIVE_LEVELS; level++)
        same &= one->own[level] == other->own[level] && one->daemon[level] == other->daemon[level];
    return same;
}

static void add_step(const struct part *part, json_t *steps, uint32_t thread, const struct step *step)
{
    if (step->length_ns > 0)
        json_array_append_new(
            steps, json_pack("{sI sI si sf sf sf sf sf sf}", "at_ns", run_time_ns(part, step->at_ns),
                             "length_ns", (json_int_t)step->length_ns, "thread", thread, "cores",
                             step->own[TRACK_CORES], "mpi", step->own[TRACK_MPI], "serial",
                             step->own[TRACK_SERIAL], "claimed", step->daemon[TRACK_CLAIMED], "jobs",
                             step->daemon[TRACK_JOBS], "waiting", step->daemon[TRACK_WAITING]));
}

/* The daemon's track may be NULL. */
static void add_track(const struct part *part, json_t *steps, const struct live_track *own,
                      const struct live_track *daemon)
{
    struct step last = {0};
    int64_t end_ns = own->until_ns - own->origin_ns;
    for (int64_t at_ns = own->from_ns - own->origin_ns, next_ns; at_ns < end_ns; at_ns = next_ns) {
        next_ns = MIN(((at_ns >> own->shift) + 1) << own->shift, end_ns);
        struct step step = {.at_ns = own->origin_ns + at_ns, .length_ns = next_ns - at_ns};
        read_means(own, at_ns, next_ns, step.own);
        if (daemon)
            read_means(daemon, at_ns, next_ns, step.daemon);
        if (last.length_ns && has_same_levels(&last, &step)) {
            last.length_ns += step.length_ns;
        } else {
            add_step(part, steps, own->thread, &last);
            last = step;
        }
    }
    add_step(part, steps, own->thread, &last);
}

/* A process that has only phases or instrumented functions has no track for its first thread. */
static void begin_serial_track(const struct live_track *daemon, struct live_track *track)
{
    memset(track, 0, sizeof *track);
    live_track_begin(track, 0, daemon->origin_ns, daemon->origin_ns);
    track->levels = (struct live_levels){{[TRACK_CORES] = 1, [TRACK_SERIAL] = 1}};
}

static void add_first_release_steps(const struct part *part, json_t *steps)
{
    for (const struct live_step *step = NULL; (step = part_next(part, step, LIVE_STEP));)
        if (step->length_ns > 0 && step->thread < part->thread_count)
            json_array_append_new(
                steps, json_pack("{sI sI si sf si si si}", "at_ns", run_time_ns(part, step->at_ns),
                                 "length_ns", (json_int_t)step->length_ns, "thread", step->thread, "cores",
                                 (double)step->core_ns / (double)step->length_ns, "claimed", step->claimed,
                                 "jobs", step->jobs, "waiting", step->waiting));
}

json_t *part_steps(const struct part *part)
{
    json_t *steps = json_array();
    struct live_track *own = heap_alloc(2, sizeof *own), *daemon = own + 1;
    bool has_daemon = copy_track(part, LIVE_DAEMON_TRACK, daemon);
    for (uint32_t thread = 0; thread < part->thread_count; thread++) {
        if (!part->threads[thread] || part->threads[thread]->master != thread)
            continue;
        if (!copy_track(part, thread, own)) {
            if (thread || !has_daemon || part->threads[thread]->track)
                continue;
            begin_serial_track(daemon, own);
        }
        extend_to_end(part, own);
        add_track(part, steps, own, thread == 0 && has_daemon ? daemon : NULL);
    }
    free(own);
    add_first_release_steps(part, steps);
    return steps;
}

/* A region's own time leaves out what its threads call, so only MPI calls are judged by their time. */
json_t *part_spans(const struct part *part)
{
    json_t *spans = json_array();
    int64_t least_ns = (part->ended_ns - part->process->began_ns) / LEAST_SPANNED;
    for (const struct live_span *span = NULL; (span = next_record(part, span, LIVE_SPAN, sizeof *span));) {
        const struct live_node *node = part_record(part, span->node, LIVE_NODE);
        if (node && (node->kind != KIND_MPI || node->time_ns >= least_ns) && span->from_ns >= 0 &&
            span->from_ns <= span->until_ns && span->until_ns < LONGEST_NS)
            json_array_append_new(spans, json_pack("{si sI sI}", "path", part_unit(part, node)->number,
                                                   "at_ns", run_time_ns(part, span->from_ns), "length_ns",
                                                   (json_int_t)(span->until_ns - span->from_ns)));
    }
    return spans;
}

json_t *part_cpus(const struct part *part)
{
    json_t *list = json_array();
    const struct live_cpus *cpus = next_record(part, NULL, LIVE_CPUS, sizeof *cpus);
    for (int cpu = 0; cpus && cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus->allowed))
            json_array_append_new(list, json_integer(cpu));
    return list;
}
