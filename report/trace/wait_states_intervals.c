/* Finds each wait's interval and the delays in it, from the start of the run to its end. */
#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/delays.h"
#include "report/trace/track.h"

#define MEETINGS 16 /* that a thread remembers */
#define GROUP_KEY (UINT32_C(1) << 31)

/* The last time that a thread and a partner waited for each other, or that a wait ended in one of its groups.
 */
struct meeting {
    uint32_t key; /* the partner plus one, or GROUP_KEY plus the group */
    int64_t at_ns;
    int64_t waited_ns, last_wait; /* the thread's, up to then */
};

struct thread_state {
    struct meeting meetings[MEETINGS];
    struct meeting oldest; /* the latest that it has forgotten. No interval reaches further back */
    int64_t waited_ns, last_wait;
    struct track track;
};

/* A thread's time on each path in an interval. */
struct profile {
    uint32_t thread;
    int64_t from_ns, to_ns;
    double *time_ns; /* by node */
    LIST(uint32_t) nodes;
};

struct explainer {
    const struct cube *cube;
    const struct replayed_thread *replayed;
    uint32_t *const *nodes;
    struct thread_state *threads;
    bool *waits_on; /* by node: some thread waits there */
    struct profile cause, waiter;
    struct spool *explained, *delays;
};

static const struct meeting *find_meeting(const struct thread_state *thread, uint32_t key)
{
    for (const struct meeting *meeting = thread->meetings;
         meeting < thread->meetings + MEETINGS && meeting->key; meeting++)
        if (meeting->key == key)
            return meeting;
    return NULL;
}

static void note_meeting(struct thread_state *thread, uint32_t key, int64_t at_ns)
{
    struct meeting *place = thread->meetings;
    for (struct meeting *meeting = place; meeting < thread->meetings + MEETINGS; meeting++) {
        if (meeting->key == key || !meeting->key) {
            place = meeting;
            break;
        }
        place = meeting->at_ns < place->at_ns ? meeting : place;
    }
    if (place->key && place->key != key && place->at_ns > thread->oldest.at_ns)
        thread->oldest = *place;
    *place = (struct meeting){key, at_ns, thread->waited_ns, thread->last_wait};
}

/* Returns the last meeting of one thread with another, as the first remembers it. */
static const struct meeting *last_meeting(const struct explainer *explainer, uint32_t own, uint32_t other)
{
    const struct thread_state *thread = &explainer->threads[own];
    const struct meeting *last = &thread->oldest;
    for (const struct meeting *meeting = thread->meetings;
         meeting < thread->meetings + MEETINGS && meeting->key; meeting++)
        if (meeting->at_ns > last->at_ns &&
            (meeting->key == other + 1 ||
             (meeting->key & GROUP_KEY && find_meeting(&explainer->threads[other], meeting->key))))
            last = meeting;
    return last;
}

static void add_time(struct profile *profile, uint32_t node, int64_t time_ns)
{
    if (time_ns <= 0)
        return;
    if (profile->time_ns[node] == 0)
        *LIST_APPEND(profile->nodes) = node;
    profile->time_ns[node] += (double)time_ns;
}

/* The tracks do not tell waiting apart, so it is taken evenly from the paths on which there is any. */
static void take_out_waits(const struct explainer *explainer, struct profile *profile, int64_t waited_ns)
{
    double total_ns = 0;
    for (size_t i = 0; i < profile->nodes.count; i++)
        total_ns += explainer->waits_on[profile->nodes.at[i]] ? profile->time_ns[profile->nodes.at[i]] : 0;
    for (size_t i = 0; i < profile->nodes.count && total_ns > 0; i++)
        if (explainer->waits_on[profile->nodes.at[i]])
            profile->time_ns[profile->nodes.at[i]] *= MAX(1 - (double)waited_ns / total_ns, 0);
}

/* A thread that has not begun yet counts as being on the program's own path, so that a late start is a delay.
 * The waits of a collective share their cause's interval, so a profile that is asked for again is kept. */
static void read_profile(struct explainer *explainer, struct profile *profile, uint32_t thread,
                         const struct meeting *since, int64_t to_ns)
{
    if (profile->thread == thread && profile->from_ns == since->at_ns && profile->to_ns == to_ns)
        return;
    while (profile->nodes.count)
        profile->time_ns[profile->nodes.at[--profile->nodes.count]] = 0;
    profile->thread = thread;
    profile->from_ns = since->at_ns;
    profile->to_ns = to_ns;
    struct thread_state *state = &explainer->threads[thread];
    const uint32_t *nodes = explainer->nodes[explainer->replayed[thread].analyser];
    const struct step *step = track_seek(&state->track, to_ns);
    int64_t position = state->track.position;
    for (; step && to_ns > since->at_ns; step = track_back(&state->track)) {
        int64_t from_ns = MAX(step->time_ns, since->at_ns);
        if (step->node != TRACK_NOWHERE)
            add_time(profile, nodes[step->node], to_ns - from_ns);
        to_ns = from_ns;
        if (to_ns == since->at_ns)
            break;
    }
    state->track.position = position;
    add_time(profile, nodes[0], to_ns - since->at_ns);
    take_out_waits(explainer, profile, state->waited_ns - since->waited_ns);
}

static double delay_on(const struct explainer *explainer, uint32_t node)
{
    return MAX(explainer->cause.time_ns[node] - explainer->waiter.time_ns[node], 0);
}

/* If the threads' clocks disagree, nothing may explain a wait. It is then charged to the program's own path.
 */
static void explain(struct explainer *explainer, const struct resolved_wait *wait)
{
    const struct thread_state *cause = &explainer->threads[wait->cause];
    const struct meeting *since = last_meeting(explainer, wait->cause, wait->thread);
    struct meeting waiters = *last_meeting(explainer, wait->thread, wait->cause);
    waiters.at_ns = since->at_ns;
    read_profile(explainer, &explainer->cause, wait->cause, since, wait->until_ns);
    read_profile(explainer, &explainer->waiter, wait->thread, &waiters, wait->until_ns - wait->length_ns);
    double waited_ns = (double)(cause->waited_ns - since->waited_ns), total_ns = waited_ns;
    for (size_t i = 0; i < explainer->cause.nodes.count; i++)
        total_ns += delay_on(explainer, explainer->cause.nodes.at[i]);

    struct explained_wait result = {*wait, since->last_wait, cause->last_wait, .delays = total_ns <= 0};
    if (total_ns <= 0) {
        spool_add(explainer->delays, &(struct delay){explainer->nodes[0][0], 1});
    } else {
        result.indirect = (float)(waited_ns / total_ns);
        result.scale = (float)(1 / total_ns);
    }
    for (size_t i = 0; i < explainer->cause.nodes.count && total_ns > 0; i++) {
        uint32_t node = explainer->cause.nodes.at[i];
        if (delay_on(explainer, node) > 0) {
            spool_add(explainer->delays,
                      &(struct delay){node, (float)(delay_on(explainer, node) / total_ns)});
            result.delays++;
        }
    }
    spool_add(explainer->explained, &result);
}

/* Handles the waits that end at one moment. None of them lies in the interval of another. */
static void explain_moment(struct explainer *explainer, const struct resolved_wait *waits, size_t count)
{
    int64_t number = explainer->explained->count;
    for (const struct resolved_wait *wait = waits; wait < waits + count; wait++)
        if (wait->length_ns > 0)
            explain(explainer, wait);
    for (const struct resolved_wait *wait = waits; wait < waits + count; wait++)
        if (wait->length_ns > 0) {
            explainer->threads[wait->thread].waited_ns += wait->length_ns;
            explainer->threads[wait->thread].last_wait = number++;
        }
    for (const struct resolved_wait *wait = waits; wait < waits + count; wait++) {
        uint32_t group = wait->group ? GROUP_KEY | wait->group : 0;
        note_meeting(&explainer->threads[wait->thread], group ? group : wait->cause + 1, wait->until_ns);
        note_meeting(&explainer->threads[wait->cause], group ? group : wait->thread + 1, wait->until_ns);
    }
}

static void open_explainer(struct explainer *explainer)
{
    const struct cube *cube = explainer->cube;
    explainer->threads = heap_alloc(cube->threads.count, sizeof *explainer->threads);
    for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
        struct thread_state *state = &explainer->threads[thread];
        const struct cube_process *process = &cube->processes.at[cube->threads.at[thread].process];
        state->oldest.at_ns = explainer->replayed[process->first_thread].initialised_ns;
        state->oldest.last_wait = state->last_wait = NO_WAIT;
        state->track =
            (struct track){.extent = explainer->replayed[thread].track, .block_steps = TRACK_SMALL_BLOCK};
    }
    explainer->waits_on = heap_alloc(cube->nodes.count, sizeof *explainer->waits_on);
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        enum path_kind kind = cube_site_of(cube, node)->kind;
        explainer->waits_on[node] = kind == PATH_BARRIER || kind == PATH_IMPLICIT_BARRIER;
        for (int metric = METRIC_FIRST_MPI_WAIT; metric < METRIC_MPI; metric++)
            explainer->waits_on[node] |= cube_sum(cube, node, metric) > 0;
    }
    struct profile *profiles[] = {&explainer->cause, &explainer->waiter};
    for (size_t i = 0; i < REGUL_COUNT(profiles); i++)
        *profiles[i] =
            (struct profile){.thread = CUBE_NONE, .time_ns = heap_alloc(cube->nodes.count, sizeof(double))};
}

static void close_explainer(struct explainer *explainer)
{
    for (uint32_t thread = 0; thread < explainer->cube->threads.count; thread++)
        track_release(&explainer->threads[thread].track);
    free(explainer->threads);
    free(explainer->waits_on);
    free(explainer->cause.time_ns);
    free(explainer->cause.nodes.at);
    free(explainer->waiter.time_ns);
    free(explainer->waiter.nodes.at);
}

void delays_explain(const struct cube *cube, const struct replayed_thread *replayed, uint32_t *const *nodes,
                    struct spool *resolved, struct spool *explained, struct spool *delays)
{
    struct explainer explainer = {cube, replayed, nodes, .explained = explained, .delays = delays};
    open_explainer(&explainer);
    LIST(struct resolved_wait) moment = {0};
    for (int64_t index = resolved->count - 1; index >= 0; index--) {
        struct resolved_wait wait = *(const struct resolved_wait *)spool_at(resolved, index);
        if (moment.count && moment.at->until_ns != wait.until_ns) {
            explain_moment(&explainer, moment.at, moment.count);
            moment.count = 0;
        }
        *LIST_APPEND(moment) = wait;
    }
    if (moment.count)
        explain_moment(&explainer, moment.at, moment.count);
    free(moment.at);
    close_explainer(&explainer);
}
