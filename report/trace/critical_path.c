/* Walks the wait states from the end of the run to its start. The critical path stays on a thread until it
 * reaches the end of a wait, and there changes to the thread that was waited for. */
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
    struct spool *resolved;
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
    track->block_steps = TRACK_LARGE_BLOCK;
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

static void resolve(const struct walk *walk, const struct wait_state *wait, uint32_t node)
{
    int64_t until_ns = -wait->minus_until_ns,
            length_ns = wait->kind == WAIT_FOR_FORK ? 0 : until_ns - wait->enter_ns;
    spool_add(walk->resolved, &(struct resolved_wait){until_ns, length_ns, wait->thread, node, wait->cause,
                                                      wait->group, wait->kind});
}

/* A call such as MPI_Waitall has several waits, which all begin at its entry. The longest comes first. */
static void charge_wait(struct walk *walk, const struct wait_state *wait)
{
    struct cube *cube = walk->cube;
    struct call *call = &walk->calls[wait->thread];
    int64_t until_ns = -wait->minus_until_ns, length_ns = until_ns - wait->enter_ns;
    uint32_t node = walk->nodes[walk->replayed[wait->thread].analyser][wait->node];
    if (wait->kind != WAIT_IN_MPI) {
        if (call->until_ns != until_ns)
            *call = (struct call){-1, until_ns, wait->cause, METRIC_MPI};
        resolve(walk, wait, node);
        return;
    }
    if (call->enter_ns != wait->enter_ns) {
        *call = (struct call){wait->enter_ns, until_ns, wait->cause, METRIC_MPI};
        cube_add(cube, node, METRIC_CAUSED_WAIT, wait->cause, length_ns);
        resolve(walk, wait, node);
    }
    if (wait->metric < call->metric) {
        cube_move(cube, node, call->metric, wait->metric, wait->thread, length_ns);
        cube_add(cube, node, METRIC_WRONG_ORDER, wait->thread, wait->wrong_order_ns);
        call->metric = wait->metric;
    }
}

static int by_threads(const void *left, const void *right)
{
    const struct wait_state *a = left, *b = right;
    int64_t differences[] = {
        (int64_t)a->thread - b->thread,       (int64_t)a->cause - b->cause, (int64_t)a->kind - b->kind,
        (int64_t)a->metric - b->metric,       a->enter_ns - b->enter_ns,    (int64_t)a->group - b->group,
        a->wrong_order_ns - b->wrong_order_ns};
    for (size_t i = 0; i < REGUL_COUNT(differences); i++)
        if (differences[i])
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

/* The order of waits that end at the same moment depends on the number of analysers, so they are sorted
 * first. */
static void charge_moment(struct walk *walk, struct wait_state *waits, size_t count)
{
    if (count > 1)
        qsort(waits, count, sizeof *waits, by_threads);
    for (size_t i = 0; i < count; i++)
        charge_wait(walk, &waits[i]);
    change_thread(walk, -waits->minus_until_ns);
}

void walk_waits_backwards(struct cube *cube, const struct replayed_thread *replayed, uint32_t *const *nodes,
                          struct sorter *waits, struct spool *resolved)
{
    size_t threads = cube->threads.count;
    struct walk walk = {.cube = cube, .replayed = replayed, .nodes = nodes, .resolved = resolved};
    walk.calls = heap_alloc(threads, sizeof *walk.calls);
    walk.tracks = heap_alloc(threads, sizeof *walk.tracks);
    for (uint32_t thread = 0; thread < threads; thread++) {
        walk.calls[thread] = (struct call){.enter_ns = -1, .until_ns = -1};
        if (replayed[thread].master == thread && replayed[thread].ended_ns > walk.time_ns) {
            walk.thread = thread;
            walk.time_ns = replayed[thread].ended_ns;
        }
    }
    LIST(struct wait_state) moment = {0};
    for (const struct wait_state *wait; (wait = sorter_next(waits));) {
        if (moment.count && wait->minus_until_ns != moment.at->minus_until_ns) {
            charge_moment(&walk, moment.at, moment.count);
            moment.count = 0;
        }
        *LIST_APPEND(moment) = *wait;
    }
    if (moment.count)
        charge_moment(&walk, moment.at, moment.count);
    free(moment.at);
    extend_path(&walk, 0);
    for (uint32_t thread = 0; thread < threads; thread++)
        track_release(&walk.tracks[thread]);
    free(walk.tracks);
    free(walk.calls);
}
