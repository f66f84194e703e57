#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/analysis/analysis.h"
#include "report/trace/trace_analysis.h"

/* Finds a traced process among the profiles by name and host. Both are sorted by rank, so the search starts
 * at the same index. */
static const struct cube_process *same_process(const struct cube *cube, const struct cube_process *traced,
                                               size_t guess)
{
    for (size_t i = 0; i < cube->processes.count; i++) {
        const struct cube_process *process = &cube->processes.at[(guess + i) % cube->processes.count];
        struct text name = process->mpi ? text_format("rank %d, process %d", process->rank, process->pid)
                                        : text_format("process %d", process->pid);
        if (strcmp(traced->name, name.text) == 0 && strcmp(traced->host, process->host) == 0)
            return process;
    }
    return NULL;
}

/* Finds the profile's node for each of the trace's that this process has visited. */
static void match_nodes(struct cube *cube, const struct cube *trace, const struct cube_process *traced,
                        uint32_t root, uint32_t *nodes)
{
    for (uint32_t node = 0; node < trace->nodes.count; node++) {
        uint32_t parent = trace->nodes.at[node].parent;
        bool visited = false;
        for (uint32_t i = 0; i < traced->thread_count; i++)
            visited |= cube_get(trace, node, METRIC_VISITS, traced->first_thread + i) > 0;
        if (parent == CUBE_NONE)
            nodes[node] = root;
        else if (visited && nodes[parent] != CUBE_NONE)
            nodes[node] = cube_child(cube, nodes[parent], cube_site(cube, *cube_site_of(trace, node)));
        else
            nodes[node] = CUBE_NONE;
    }
}

static void add_thread(struct cube *cube, const struct cube *trace, const uint32_t *nodes, uint32_t from,
                       uint32_t to)
{
    for (uint32_t node = 0; node < trace->nodes.count; node++) {
        if (nodes[node] == CUBE_NONE)
            continue;
        for (int wait = METRIC_FIRST_MPI_WAIT; wait < METRIC_MPI; wait++)
            cube_move(cube, nodes[node], METRIC_MPI, wait, to, cube_get(trace, node, wait, from));
        for (int metric = METRIC_CRITICAL_PATH; metric < METRIC_VISITS; metric++)
            cube_add(cube, nodes[node], metric, to, cube_get(trace, node, metric, from));
    }
}

/* How a trace's numbers translate to those of the profiles. Each is CUBE_NONE where the profiles have
 * nothing. */
struct translation {
    uint32_t *threads;
    uint32_t *nodes; /* as the first process that visits each has it */
};

/* A thread can keep others waiting on a path that it never visits itself. */
static void add_unvisited_causes(struct cube *cube, const struct cube *trace,
                                 const struct translation *translation, const struct cube_process *traced,
                                 const uint32_t *own_nodes)
{
    for (uint32_t node = 0; node < trace->nodes.count; node++)
        for (uint32_t from = traced->first_thread; from < traced->first_thread + traced->thread_count; from++)
            if (own_nodes[node] == CUBE_NONE && translation->nodes[node] != CUBE_NONE &&
                translation->threads[from] != CUBE_NONE)
                cube_add(cube, translation->nodes[node], METRIC_CAUSED_WAIT, translation->threads[from],
                         cube_get(trace, node, METRIC_CAUSED_WAIT, from));
}

static void translate(struct translation *translation, struct cube *cube, const struct cube *trace,
                      uint32_t *nodes)
{
    translation->threads =
        memset(heap_alloc(trace->threads.count, sizeof *nodes), 0xff, trace->threads.count * sizeof *nodes);
    translation->nodes =
        memset(heap_alloc(trace->nodes.count, sizeof *nodes), 0xff, trace->nodes.count * sizeof *nodes);
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct cube_process *traced = &trace->processes.at[i], *process = same_process(cube, traced, i);
        if (!process)
            continue;
        match_nodes(cube, trace, traced, process->root, nodes);
        for (uint32_t node = 0; node < trace->nodes.count; node++)
            translation->nodes[node] =
                translation->nodes[node] == CUBE_NONE ? nodes[node] : translation->nodes[node];
        for (uint32_t number = 0; number < MIN(traced->thread_count, process->thread_count); number++)
            translation->threads[traced->first_thread + number] = process->first_thread + number;
    }
}

static void add_delays(struct analysis *analysis, const struct trace_result *trace,
                       const struct translation *translation)
{
    const struct cube *cube = &analysis->cube;
    struct worst_delay *added = analysis->delays;
    for (const struct worst_delay *delay = trace->delays;
         delay < trace->delays + WORST_DELAYS && delay->waited_ns; delay++) {
        if (translation->nodes[delay->node] == CUBE_NONE || translation->threads[delay->thread] == CUBE_NONE)
            continue;
        *added = *delay;
        added->node = translation->nodes[delay->node];
        added->thread = translation->threads[delay->thread];
        added->waited_ns = heap_alloc(cube->processes.count, sizeof *added->waited_ns);
        for (size_t i = 0; i < trace->cube.processes.count; i++) {
            uint32_t thread = translation->threads[trace->cube.processes.at[i].first_thread];
            if (thread != CUBE_NONE)
                added->waited_ns[cube->threads.at[thread].process] = delay->waited_ns[i];
        }
        added++;
    }
}

/* Adds a process with the trace's times, so that the waits that it caused are not blamed on others. Its own
 * waits count as MPI time until add_waits moves them. */
static void add_rank_without_profile(struct cube *cube, const struct cube *trace,
                                     const struct cube_process *traced, uint32_t *nodes)
{
    const char *pid = strrchr(traced->name, ' ');
    uint32_t root = cube->processes.at->root;
    struct cube_process *process =
        cube_add_process(cube, text_format("rank %d", traced->rank).text, traced->host, traced->thread_count);
    process->mpi = true;
    process->rank = traced->rank;
    process->pid = pid ? (int)strtol(pid, NULL, 10) : 0;
    process->root = root;
    process->usable_cores = cube->processes.at->usable_cores;
    process->began_ns = cube->processes.at->began_ns;
    process->ended_ns = cube->processes.at->ended_ns;
    match_nodes(cube, trace, traced, root, nodes);
    for (uint32_t number = 0; number < traced->thread_count; number++) {
        uint32_t from = traced->first_thread + number, to = process->first_thread + number;
        cube->threads.at[to].master =
            trace->threads.at[from].master - traced->first_thread + process->first_thread;
        for (uint32_t node = 0; node < trace->nodes.count; node++)
            for (int metric = 0; metric < METRIC_COUNT && nodes[node] != CUBE_NONE; metric++)
                if (metric < METRIC_TIMES || !metric_needs_trace(metric))
                    cube_add(cube, nodes[node], metric_needs_trace(metric) ? METRIC_MPI : metric, to,
                             cube_get(trace, node, metric, from));
    }
}

static void add_ranks_without_profiles(struct analysis *analysis, const struct cube *trace, uint32_t *nodes)
{
    size_t before = analysis->cube.processes.count;
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct cube_process *traced = &trace->processes.at[i];
        if (traced->mpi && traced->ended_ns && !same_process(&analysis->cube, traced, i))
            add_rank_without_profile(&analysis->cube, trace, traced, nodes);
    }
    if (analysis->cube.processes.count == before)
        return;
    analysis_sort_processes(analysis);
    analysis_note(analysis, "The figures of a rank that has no profile come from the trace.");
}

/* Adds only what needs a trace. The profile is more exact about folding. */
static void add_waits(struct analysis *analysis, const struct trace_result *result)
{
    struct cube *cube = &analysis->cube;
    const struct cube *trace = &result->cube;
    uint32_t *nodes = heap_alloc(trace->nodes.count, sizeof *nodes);
    add_ranks_without_profiles(analysis, trace, nodes);
    struct translation translation;
    translate(&translation, cube, trace, nodes);
    for (size_t i = 0; i < trace->processes.count; i++) {
        const struct cube_process *traced = &trace->processes.at[i], *process = same_process(cube, traced, i);
        if (!process)
            continue;
        match_nodes(cube, trace, traced, process->root, nodes);
        for (uint32_t number = 0; number < MIN(traced->thread_count, process->thread_count); number++)
            add_thread(cube, trace, nodes, traced->first_thread + number, process->first_thread + number);
        add_unvisited_causes(cube, trace, &translation, traced, nodes);
    }
    add_delays(analysis, result, &translation);
    free(translation.threads);
    free(translation.nodes);
    free(nodes);
}

static void add_notes(struct analysis *analysis, const struct trace_result *trace)
{
    if (trace->left_out)
        analysis_note(analysis, "The trace of %s could not be read, so some waits are not found.",
                      text_count(trace->left_out, "thread", "threads").text);
    if (trace->streams)
        analysis_note(analysis, "The trace has %s, which the report leaves out.",
                      text_count(trace->streams, "GPU stream", "GPU streams").text);
    if (trace->totals.unmatched)
        analysis_note(analysis, "%s no partner in the trace, so waits there are not found.",
                      text_count(trace->totals.unmatched, "MPI operation has", "MPI operations have").text);
    if (trace->totals.cross_thread_requests)
        analysis_note(
            analysis, "%s on one thread and completed on another, so waits there may be too short.",
            text_count(trace->totals.cross_thread_requests, "MPI request was made", "MPI requests were made")
                .text);
    if (trace->totals.unordered_leaves)
        analysis_note(analysis, "The trace leaves %s out of order, so some time may be on the wrong path.",
                      text_count(trace->totals.unordered_leaves, "call", "calls").text);
}

static void take_over(struct analysis *analysis, struct trace_result *trace)
{
    cube_free(&analysis->cube);
    analysis->cube = trace->cube;
    trace->cube = (struct cube){0};
    memcpy(analysis->delays, trace->delays, sizeof trace->delays);
    memset(trace->delays, 0, sizeof trace->delays);
    for (uint32_t process = 0; process < analysis->cube.processes.count; process++)
        for (int slice = 0; slice < REPLAY_SLICES; slice++)
            *LIST_APPEND(analysis->timeline) =
                (struct timeline_step){.at_ns = slice * trace->slice_ns,
                                       .length_ns = trace->slice_ns,
                                       .levels = {[LEVEL_CORES] = trace->working[process][slice]},
                                       .process = process};
}

void analysis_add_trace(struct analysis *analysis, struct trace_result *trace)
{
    analysis->traced = true;
    analysis->events = trace->totals.events;
    analysis->partial |= trace->left_out > 0;
    analysis->damaged |= trace->left_out > 0;
    analysis->lacks_partners = trace->left_out > 0 || (analysis->partial && trace->totals.unmatched > 0);
    add_notes(analysis, trace);
    if (analysis->profiled)
        add_waits(analysis, trace);
    else
        take_over(analysis, trace);
}
