/* Walks the wait states from the end of the run to its start. The critical path stays on a thread until it
 * reaches the end of a wait, and there changes to the thread that was waited for. The order of waits that end
 * at the same moment depends on the number of analysers, so no result may depend on it. */
#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/track.h"
#include "report/trace/wait_states.h"

#define OPEN_TRACKS 64

/* The waiting call that was last seen on a thread. */
struct call {
    int64_t enter_ns, until_ns;
    uint32_t cause;
    enum metric metric;
};

struct walk {
    struct cube *cube;
    const struct replayed_thread *replayed;
    uint32_t *const *nodes;
    struct call *calls;
    struct track *tracks;
    struct track *open[OPEN_TRACKS];
    uint32_t thread; /* the critical path is known from the end back to this thread at this moment */
    int64_t time_ns;
};

static struct track *open_track(struct walk *walk)
{
    struct track *track = &walk->tracks[walk->thread], **place = &walk->open[walk->thread % OPEN_TRACKS];
    if (*place && *place != track)
        track_release(*place);
    track->extent = walk->replayed[walk->thread].track;
    return *place = track;
}

static void extend_path(struct walk *walk, int64_t back_to_ns)
{
    const uint32_t *nodes = walk->nodes[walk->replayed[walk->thread].analyser];
    struct track *track = open_track(walk);
    for (const struct step *step = track_seek(track, walk->time_ns); step; step = track_back(track)) {
        int64_t from_ns = MAX(step->time_ns, back_to_ns);
        if (step->node != TRACK_NOWHERE)
            cube_add(walk->cube, nodes[step->node], METRIC_CRITICAL_PATH, walk->thread,
                     walk->time_ns - from_ns);
        walk->time_ns = from_ns;
        if (from_ns == back_to_ns)
            break;
    }
    walk->time_ns = back_to_ns;
}

/* Call it after all waits that end at this moment. The hops are bounded, as clock skew can make a cycle. */
static void change_thread(struct walk *walk, int64_t time_ns)
{
    if (time_ns > walk->time_ns || walk->calls[walk->thread].until_ns != time_ns)
        return;
    extend_path(walk, time_ns);
    for (size_t hops = 0; hops < walk->cube->threads.count && walk->calls[walk->thread].until_ns == time_ns;
         hops++)
        walk->thread = walk->calls[walk->thread].cause;
}

/* A call such as MPI_Waitall has several waits, which all begin at its entry. The longest comes first. */
static void charge_wait(struct walk *walk, const struct wait_state *wait)
{
    struct cube *cube = walk->cube;
    struct call *call = &walk->calls[wait->thread];
    int64_t until_ns = -wait->minus_until_ns, length_ns = until_ns - wait->enter_ns;
    if (wait->metric == METRIC_COUNT) {
        if (call->until_ns != until_ns || wait->cause < call->cause)
            *call = (struct call){-1, until_ns, wait->cause, METRIC_MPI};
        return;
    }
    uint32_t node = walk->nodes[walk->replayed[wait->thread].analyser][wait->node];
    if (call->enter_ns != wait->enter_ns) {
        *call = (struct call){wait->enter_ns, until_ns, wait->cause, METRIC_MPI};
        cube_add(cube, node, METRIC_CAUSED_WAIT, wait->cause, length_ns);
    } else if (until_ns == call->until_ns && wait->cause < call->cause) {
        cube_add(cube, node, METRIC_CAUSED_WAIT, call->cause, -length_ns);
        cube_add(cube, node, METRIC_CAUSED_WAIT, call->cause = wait->cause, length_ns);
    }
    if (wait->metric < call->metric) {
        cube_move(cube, node, call->metric, wait->metric, wait->thread, length_ns);
        call->metric = wait->metric;
    }
}

void walk_waits_backwards(struct cube *cube, const struct replayed_thread *replayed, uint32_t *const *nodes,
                          struct sorter *waits)
{
    size_t threads = cube->threads.count;
    struct walk walk = {.cube = cube, .replayed = replayed, .nodes = nodes};
    walk.calls = heap_alloc(threads, sizeof *walk.calls);
    walk.tracks = heap_alloc(threads, sizeof *walk.tracks);
    for (uint32_t thread = 0; thread < threads; thread++) {
        walk.calls[thread] = (struct call){.enter_ns = -1, .until_ns = -1};
        if (replayed[thread].master == thread && replayed[thread].ended_ns > walk.time_ns) {
            walk.thread = thread;
            walk.time_ns = replayed[thread].ended_ns;
        }
    }
    int64_t moment_ns = INT64_MAX;
    for (const struct wait_state *wait; (wait = sorter_next(waits)); charge_wait(&walk, wait)) {
        if (-wait->minus_until_ns != moment_ns)
            change_thread(&walk, moment_ns);
        moment_ns = -wait->minus_until_ns;
    }
    change_thread(&walk, moment_ns);
    extend_path(&walk, 0);
    for (uint32_t thread = 0; thread < threads; thread++)
        track_release(&walk.tracks[thread]);
    free(walk.tracks);
    free(walk.calls);
}
