#include "report/trace/trace_analysis.h"

#include <libgen.h>
#include <stdlib.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"

struct shared_node {
    uint32_t peer, parent, site;
};

struct shared_value {
    uint32_t thread, node;
    int64_t metric, value;
};

/* Peers on several hosts need a folder that all see, as they see the trace. /tmp is often memory. */
static bool open_scratch(const char *anchor, const struct peers *peers, const char *chosen)
{
    char *copy = heap_format("%s", anchor);
    const char *temporary = getenv("TMPDIR");
    const char *usual[] = {dirname(copy), ".", temporary && *temporary ? temporary : "/var/tmp", "/tmp",
                           NULL};
    const char *only[] = {chosen, NULL};
    bool opened = scratch_open(peers, chosen ? only : peers->count > 1 ? usual : usual + 2);
    free(copy);
    return opened;
}

/* Each peer takes a row of whole processes, with about its share of the events. */
static void own_threads(const struct trace_defs *defs, const struct peers *peers, uint32_t *first,
                        uint32_t *end)
{
    double total = 0, before = 0;
    for (size_t i = 0; i < defs->locations.count; i++)
        total += (double)defs->locations.at[i].events + 1;
    *first = *end = 0;
    for (size_t i = 0; i < defs->cube->processes.count; i++) {
        const struct process *process = &defs->cube->processes.at[i];
        uint32_t next = process->first_thread + process->thread_count;
        double events = 0;
        for (uint32_t thread = process->first_thread; thread < next; thread++)
            events += (double)defs->locations.at[thread].events + 1;
        int peer = MIN((int)((before + events / 2) / total * peers->count), peers->count - 1);
        before += events;
        *first = peer < peers->self ? next : *first;
        *end = peer <= peers->self ? next : *end;
    }
}

/* Adds the other peers' call paths, which gives the order that one process would have found. */
static uint32_t **join_nodes(struct cube *cube, const struct peers *peers)
{
    size_t count = cube->nodes.count;
    struct shared_node *own = heap_alloc(count, sizeof *own);
    for (size_t i = 0; i < count; i++)
        own[i] = (struct shared_node){peers->self, cube->nodes.at[i].parent, cube->nodes.at[i].site};
    struct shared_node *all = scratch_share(own, &count, sizeof *own);
    uint32_t **nodes = heap_alloc(peers->count, sizeof *nodes), *numbers = heap_alloc(count, sizeof *numbers);
    nodes[0] = numbers;
    for (size_t i = 0; i < count; i++) {
        if (all[i].parent == CUBE_NONE)
            nodes[all[i].peer] = &numbers[i];
        uint32_t parent = all[i].parent == CUBE_NONE ? CUBE_NONE : nodes[all[i].peer][all[i].parent];
        numbers[i] = cube_child(cube, parent, all[i].site);
    }
    free(own);
    free(all);
    return nodes;
}

static void join_values(struct cube *cube, const struct peers *peers, const struct lane *lanes,
                        uint32_t *const *nodes)
{
    LIST(struct shared_value) own = {0};
    for (uint32_t node = 0; peers->self > 0 && node < cube->nodes.count; node++)
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            for (uint32_t thread = 0; cube_sum(cube, node, metric) && thread < cube->threads.count; thread++)
                if (cube_get(cube, node, metric, thread))
                    *LIST_APPEND(own) =
                        (struct shared_value){thread, node, metric, cube_get(cube, node, metric, thread)};
    struct shared_value *all = scratch_share(own.at, &own.count, sizeof *own.at);
    for (const struct shared_value *at = all; peers->self == 0 && at < all + own.count; at++)
        cube_add(cube, nodes[lanes[at->thread].peer][at->node], (int)at->metric, at->thread, at->value);
    free(own.at);
    free(all);
}

static void join_totals(struct replay_totals *sum, const struct replay_totals *own, const struct peers *peers)
{
    struct replay_totals *all = heap_alloc(peers->count, sizeof *all);
    peers_gather(peers, own, sizeof *own, all);
    for (const struct replay_totals *one = all; one < all + peers->count; one++) {
        sum->events += one->events;
        sum->misplaced_leaves += one->misplaced_leaves;
        sum->strange_requests += one->strange_requests;
        sum->unmatched += one->unmatched;
        for (int slice = 0; slice < REPLAY_SLICES; slice++)
            sum->work_ns[slice] += one->work_ns[slice];
    }
    free(all);
}

static void describe_system(struct cube *cube, const struct lane *lanes)
{
    for (uint32_t thread = 0; thread < cube->threads.count; thread++) {
        struct process *process = &cube->processes.at[cube->threads.at[thread].process];
        const struct lane *lane = &lanes[thread];
        cube->threads.at[thread].master = lane->master;
        if (lane->ended_ns && (!process->ended_ns || lane->began_ns < process->began_ns))
            process->began_ns = lane->began_ns;
        process->ended_ns = MAX(process->ended_ns, lane->ended_ns);
    }
}

static void meet(struct trace_result *result, struct replay *replay, uint32_t first, uint32_t end)
{
    struct cube *cube = replay->cube;
    const struct peers *peers = replay->peers;
    sorter_turn(replay->arrivals, peers->self);
    meet_at_barriers(cube, replay->arrivals, replay->delays);
    sorter_turn(replay->exchanges, peers->self);
    replay->totals.unmatched += meet_in_mpi(replay->defs, replay->exchanges, replay->delays);
    sorter_turn(replay->delays, peers->self);

    size_t count = end - first;
    struct lane *lanes = scratch_share(replay->lanes + first, &count, sizeof *lanes);
    uint32_t **nodes = join_nodes(cube, peers);
    join_values(cube, peers, lanes, nodes);
    join_totals(&result->totals, &replay->totals, peers);
    result->slice_ns = replay->slice_ns;
    if (peers->self == 0) {
        describe_system(cube, lanes);
        follow_delays(cube, lanes, nodes, replay->delays);
    }
    free(nodes[0]);
    free(nodes);
    free(lanes);
}

static bool analyse(struct trace_result *result, struct archive *archive, const struct trace_defs *defs,
                    const struct peers *peers)
{
    struct replay *replay = heap_alloc(1, sizeof *replay);
    replay->defs = defs;
    replay->peers = peers;
    replay->cube = defs->cube;
    replay->lanes = heap_alloc(defs->cube->threads.count, sizeof *replay->lanes);
    replay->arrivals = sorter_new(sizeof(struct arrival), peers->count);
    replay->exchanges = sorter_new(sizeof(struct exchange), peers->count);
    replay->delays = sorter_new(sizeof(struct delay), peers->count);
    replay_open(replay);
    uint32_t first, end;
    own_threads(defs, peers, &first, &end);
    bool done = true;
    for (uint32_t thread = first; done && thread < end; thread++)
        done = replay_thread(replay, archive, thread);
    done = peers_agree(peers, done);
    if (done)
        meet(result, replay, first, end);
    replay_close(replay);
    sorter_free(replay->arrivals);
    sorter_free(replay->exchanges);
    sorter_free(replay->delays);
    free(replay->lanes);
    free(replay);
    return done;
}

static bool read_definitions(struct archive *archive, struct trace_defs *defs, struct cube *cube,
                             const char *anchor)
{
    if (!archive_open(archive, anchor) || !trace_defs_read(defs, archive, cube))
        return false;
    if (cube->threads.count == 0)
        regul_message("cannot analyse '%s': it has no threads.", anchor);
    return cube->threads.count > 0;
}

bool trace_analyse(struct trace_result *result, const char *anchor, const struct peers *peers,
                   const char *scratch)
{
    *result = (struct trace_result){0};
    struct archive archive = {0};
    struct trace_defs defs = {0};
    bool first = peers->self == 0; /* it tries alone, so that a message comes once */
    bool done = peers_agree(peers, !first || read_definitions(&archive, &defs, &result->cube, anchor)) &&
                peers_agree(peers, first || read_definitions(&archive, &defs, &result->cube, anchor)) &&
                open_scratch(anchor, peers, scratch);
    if (done) {
        done = analyse(result, &archive, &defs, peers);
        scratch_close();
    }
    trace_defs_free(&defs);
    archive_close(&archive);
    return done;
}
