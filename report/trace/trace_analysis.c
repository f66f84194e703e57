#include "report/trace/trace_analysis.h"

#include <libgen.h>
#include <stdlib.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/trace/delays.h"
#include "report/trace/replay.h"

struct shared_node {
    uint32_t analyser, parent, site;
};

struct shared_value {
    uint32_t thread, node;
    int64_t metric, value;
};

/* Analysers on several hosts need a shared folder, such as the trace's. /tmp is last: it is often tmpfs. */
static bool open_scratch(const char *anchor, const struct analysers *analysers, const char *chosen)
{
    char *copy = heap_format("%s", anchor);
    const char *temporary = getenv("TMPDIR");
    const char *usual[] = {dirname(copy), ".", temporary && *temporary ? temporary : "/var/tmp", "/tmp",
                           NULL};
    const char *only[] = {chosen, NULL};
    bool opened = scratch_open(analysers, chosen ? only : analysers->count > 1 ? usual : usual + 2);
    free(copy);
    return opened;
}

/* Gives each analyser a range of whole processes, with about an equal share of the events. */
static void assign_threads(const struct trace_defs *defs, const struct analysers *analysers, uint32_t *first,
                           uint32_t *end)
{
    double total = 0, before = 0;
    for (size_t i = 0; i < defs->locations.count; i++)
        total += (double)defs->locations.at[i].events + 1;
    *first = *end = 0;
    for (size_t i = 0; i < defs->cube->processes.count; i++) {
        const struct cube_process *process = &defs->cube->processes.at[i];
        uint32_t next = process->first_thread + process->thread_count;
        double events = 0;
        for (uint32_t thread = process->first_thread; thread < next; thread++)
            events += (double)defs->locations.at[thread].events + 1;
        int analyser = MIN((int)((before + events / 2) / total * analysers->count), analysers->count - 1);
        before += events;
        *first = analyser < analysers->self ? next : *first;
        *end = analyser <= analysers->self ? next : *end;
    }
}

/* Adds the other analysers' call paths, in the order in which a single analyser would have found them. */
static uint32_t **merge_nodes(struct cube *cube, const struct analysers *analysers)
{
    size_t count = cube->nodes.count;
    struct shared_node *own = heap_alloc(count, sizeof *own);
    for (size_t i = 0; i < count; i++)
        own[i] = (struct shared_node){analysers->self, cube->nodes.at[i].parent, cube->nodes.at[i].site};
    struct shared_node *all = scratch_share(own, &count, sizeof *own);
    uint32_t **nodes = heap_alloc(analysers->count, sizeof *nodes),
             *numbers = heap_alloc(count, sizeof *numbers);
    nodes[0] = numbers;
    for (size_t i = 0; i < count; i++) {
        if (all[i].parent == CUBE_NONE)
            nodes[all[i].analyser] = &numbers[i];
        uint32_t parent = all[i].parent == CUBE_NONE ? CUBE_NONE : nodes[all[i].analyser][all[i].parent];
        numbers[i] = cube_child(cube, parent, all[i].site);
    }
    free(own);
    free(all);
    return nodes;
}

static void merge_values(struct cube *cube, const struct analysers *analysers,
                         const struct replayed_thread *replayed, uint32_t *const *nodes)
{
    LIST(struct shared_value) own = {0};
    for (uint32_t node = 0; analysers->self > 0 && node < cube->nodes.count; node++)
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            for (uint32_t thread = 0; cube_sum(cube, node, metric) && thread < cube->threads.count; thread++)
                if (cube_get(cube, node, metric, thread))
                    *LIST_APPEND(own) =
                        (struct shared_value){thread, node, metric, cube_get(cube, node, metric, thread)};
    struct shared_value *all = scratch_share(own.at, &own.count, sizeof *own.at);
    for (const struct shared_value *at = all; analysers->self == 0 && at < all + own.count; at++)
        cube_add(cube, nodes[replayed[at->thread].analyser][at->node], (int)at->metric, at->thread,
                 at->value);
    free(own.at);
    free(all);
}

static void merge_totals(struct replay_totals *sum, const struct replay_totals *own,
                         const struct analysers *analysers)
{
    struct replay_totals *all = analysers_gather(analysers, own, sizeof *own);
    for (const struct replay_totals *one = all; one < all + analysers->count; one++) {
        sum->events += one->events;
        sum->unordered_leaves += one->unordered_leaves;
        sum->cross_thread_requests += one->cross_thread_requests;
        sum->unmatched += one->unmatched;
    }
    free(all);
}

static void describe_system(struct trace_result *result, const struct replayed_thread *replayed)
{
    struct cube *cube = &result->cube;
    result->working = heap_alloc(cube->processes.count, sizeof *result->working);
    for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
        struct cube_process *process = &cube->processes.at[cube->threads.at[thread].process];
        const struct replayed_thread *record = &replayed[thread];
        cube->threads.at[thread].master = record->master;
        if (record->ended_ns && (!process->ended_ns || record->began_ns < process->began_ns))
            process->began_ns = record->began_ns;
        process->ended_ns = MAX(process->ended_ns, record->ended_ns);
        for (int slice = 0; slice < REPLAY_SLICES; slice++)
            result->working[cube->threads.at[thread].process][slice] += record->work[slice];
    }
}

static void follow_waits(struct trace_result *result, const struct replayed_thread *replayed,
                         uint32_t *const *nodes, struct sorter *waits)
{
    struct spool resolved = {.size = sizeof(struct resolved_wait)},
                 explained = {.size = sizeof(struct explained_wait)}, delays = {.size = sizeof(struct delay)};
    walk_waits_backwards(&result->cube, replayed, nodes, waits, &resolved);
    delays_explain(&result->cube, replayed, nodes, &resolved, &explained, &delays);
    spool_free(&resolved);
    delays_charge(&result->cube, &explained, &delays, result->delays);
    spool_free(&explained);
    spool_free(&delays);
}

static void find_wait_states(struct trace_result *result, struct replay *replay, uint32_t first, uint32_t end)
{
    struct cube *cube = replay->cube;
    const struct analysers *analysers = replay->analysers;
    sorter_start_reading(replay->arrivals, analysers->self);
    find_barrier_waits(cube, replay->arrivals, replay->waits);
    sorter_start_reading(replay->mpi_ops, analysers->self);
    replay->totals.unmatched += find_mpi_waits(replay->defs, replay->mpi_ops, replay->waits);
    sorter_start_reading(replay->waits, analysers->self);

    size_t count = end - first;
    struct replayed_thread *replayed = scratch_share(replay->replayed + first, &count, sizeof *replayed);
    uint32_t **nodes = merge_nodes(cube, analysers);
    merge_values(cube, analysers, replayed, nodes);
    merge_totals(&result->totals, &replay->totals, analysers);
    result->slice_ns = replay->slice_ns;
    if (analysers->self == 0) {
        describe_system(result, replayed);
        follow_waits(result, replayed, nodes, replay->waits);
    }
    free(nodes[0]);
    free(nodes);
    free(replayed);
}

static bool analyse(struct trace_result *result, struct archive *archive, const struct trace_defs *defs,
                    const struct analysers *analysers)
{
    struct replay *replay = heap_alloc(1, sizeof *replay);
    replay->defs = defs;
    replay->analysers = analysers;
    replay->cube = defs->cube;
    replay->replayed = heap_alloc(defs->cube->threads.count, sizeof *replay->replayed);
    replay->arrivals = sorter_new(sizeof(struct barrier_arrival), analysers->count);
    replay->mpi_ops = sorter_new(sizeof(struct mpi_op), analysers->count);
    replay->waits = sorter_new(sizeof(struct wait_state), analysers->count);
    replay_open(replay);
    uint32_t first, end;
    assign_threads(defs, analysers, &first, &end);
    bool done = true;
    for (uint32_t thread = first; done && thread < end; thread++)
        done = replay_thread(replay, archive, thread);
    done = analysers_agree(analysers, done);
    if (done)
        find_wait_states(result, replay, first, end);
    replay_close(replay);
    sorter_free(replay->arrivals);
    sorter_free(replay->mpi_ops);
    sorter_free(replay->waits);
    free(replay->replayed);
    free(replay);
    return done;
}

static bool read_definitions(struct archive *archive, struct trace_defs *defs, struct cube *cube,
                             const char *anchor, bool quiet)
{
    if (!archive_open(archive, anchor) || !trace_defs_read(defs, archive, cube, quiet))
        return false;
    if (cube->threads.count == 0)
        regul_message("cannot analyse '%s': it has no threads.", anchor);
    return cube->threads.count > defs->left_out;
}

bool trace_analyse(struct trace_result *result, const char *anchor, const struct analysers *analysers,
                   const char *scratch)
{
    *result = (struct trace_result){0};
    struct archive archive = {0};
    struct trace_defs defs = {0};
    bool first = analysers->self == 0; /* it reads first, so that an error is printed only once */
    bool done =
        analysers_agree(analysers,
                        !first || read_definitions(&archive, &defs, &result->cube, anchor, false)) &&
        analysers_agree(analysers, first || read_definitions(&archive, &defs, &result->cube, anchor, true)) &&
        open_scratch(anchor, analysers, scratch);
    if (done) {
        result->left_out = defs.left_out;
        result->streams = defs.streams;
        done = analyse(result, &archive, &defs, analysers);
        scratch_close();
    }
    trace_defs_free(&defs);
    archive_close(&archive);
    return done;
}
