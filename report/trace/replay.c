#include "report/trace/replay.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' parameters are OTF2's */

/* A barrier's time is fork cost until the others' arrivals show how much of it was imbalance. */
static const enum metric metric_of_kind[PATH_KINDS] = {
    [PATH_BARRIER] = METRIC_FORK,       [PATH_IMPLICIT_BARRIER] = METRIC_FORK,
    [PATH_CRITICAL] = METRIC_LOCK_WAIT, [PATH_LOCK] = METRIC_LOCK_WAIT,
    [PATH_ORDERED] = METRIC_LOCK_WAIT,  [PATH_TASK_WAIT] = METRIC_TASK_WAIT,
    [PATH_OPENMP] = METRIC_FORK,        [PATH_MPI] = METRIC_MPI,
    [PATH_FLUSH] = METRIC_FLUSH,
};

static void step(struct replay *replay, int64_t time_ns, uint32_t node, uint32_t team)
{
    track_add(&replay->writer, (struct step){time_ns, node, team});
    replay->steps++;
}

/* Moves now_ns forward to the tick, but never back. Returns false for a time so late that it is damage. */
static bool advance(struct replay *replay, OTF2_TimeStamp tick)
{
    double time_ns = (double)(int64_t)(tick - replay->defs->first_tick) * replay->defs->tick_ns;
    if (time_ns > TRACE_LONGEST_NS)
        return false;
    if (time_ns > (double)replay->now_ns)
        replay->now_ns = (int64_t)time_ns;
    if (!replay->begun) {
        replay->begun = true;
        replay->replayed[replay->thread].began_ns = replay->charged_ns = replay->now_ns;
    }
    return true;
}

static void count_work(struct replay *replay)
{
    for (int64_t from_ns = replay->charged_ns; from_ns < replay->now_ns;) {
        int64_t end_ns =
            replay->slice + 1 < REPLAY_SLICES ? (int64_t)(replay->slice + 1) * replay->slice_ns : INT64_MAX;
        if (from_ns >= end_ns) {
            replay->slice++;
            continue;
        }
        end_ns = MIN(end_ns, replay->now_ns);
        replay->work_ns[replay->slice] += end_ns - from_ns;
        from_ns = end_ns;
    }
}

static void charge(struct replay *replay, uint32_t node, enum metric metric)
{
    if (node != TRACK_NOWHERE) {
        cube_add(replay->cube, node, metric, replay->thread, replay->now_ns - replay->charged_ns);
        if (metric == METRIC_WORK)
            count_work(replay);
    }
    replay->charged_ns = replay->now_ns;
}

/* A worker's bottom frame only supplies the parent path of its regions, and is charged no time. */
static uint32_t current_node(const struct replay *replay)
{
    bool between_regions =
        replay->stack.count == 1 && replay->replayed[replay->thread].master != replay->thread;
    return between_regions ? TRACK_NOWHERE : LIST_LAST(replay->stack)->node;
}

static void charge_current(struct replay *replay)
{
    if (replay->steps == 0)
        step(replay, replay->charged_ns, current_node(replay), 0);
    charge(replay, current_node(replay), LIST_LAST(replay->stack)->metric);
}

static enum metric team_overhead(const struct replay *replay)
{
    return replay->teams.count && LIST_LAST(replay->teams)->folded ? METRIC_FOLDED : METRIC_FORK;
}

static uint32_t child_node(struct replay *replay, uint32_t parent, OTF2_RegionRef region)
{
    uint64_t found = regul_map_get(&replay->children, REGUL_KEY(parent, region));
    if (found)
        return found - 1;
    uint64_t site = regul_map_get(&replay->defs->sites, REGUL_KEY(region));
    if (!site)
        return CUBE_NONE;
    bool is_root = parent == replay->root && replay->cube->sites.at[site - 1].kind == PATH_PROGRAM;
    uint32_t node = is_root ? parent : cube_child(replay->cube, parent, site - 1);
    heap_map_set(&replay->children, REGUL_KEY(parent, region), node + 1);
    return node;
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef region)
{
    struct replay *replay = context;
    uint32_t node = child_node(replay, LIST_LAST(replay->stack)->node, region);
    if (node == CUBE_NONE || !advance(replay, tick))
        return OTF2_CALLBACK_INTERRUPT;
    if (replay->starting) {
        step(replay, replay->charged_ns, node, 0);
        charge(replay, node, current_node(replay) == TRACK_NOWHERE ? team_overhead(replay) : METRIC_FORK);
        replay->starting = false;
    } else {
        charge_current(replay);
        step(replay, replay->now_ns, node, 0);
    }
    enum path_kind kind = cube_site_of(replay->cube, node)->kind;
    bool barrier = kind == PATH_BARRIER || kind == PATH_IMPLICIT_BARRIER;
    *LIST_APPEND(replay->stack) = (struct frame){
        region,         node, kind,          barrier ? team_overhead(replay) : metric_of_kind[kind],
        replay->now_ns, 0,    replay->now_ns};
    cube_add(replay->cube, node, METRIC_VISITS, replay->thread, 1);
    if (kind == PATH_MPI && strcmp(cube_site_of(replay->cube, node)->name, "MPI_Finalize") == 0)
        replay_mpi_finalize(replay);
    return OTF2_CALLBACK_SUCCESS;
}

static void note_arrival(struct replay *replay, const struct frame *frame)
{
    struct team_call *team = LIST_LAST(replay->teams);
    struct barrier_arrival arrival = {team->next_barrier++, frame->enter_ns + frame->inner_ns,
                                      frame->ready_ns,      replay->now_ns,
                                      replay->thread,       frame->node,
                                      team->number,         team->folded};
    sorter_add(replay->arrivals, &arrival, replay->analysers->self);
}

static void leave_frame(struct replay *replay)
{
    charge_current(replay);
    if (replay->held.count)
        replay_mpi_return(replay);
    const struct frame *frame = &replay->stack.at[--replay->stack.count];
    if ((frame->kind == PATH_BARRIER || frame->kind == PATH_IMPLICIT_BARRIER) && replay->teams.count)
        note_arrival(replay, frame);
    if (frame->kind == PATH_MPI && strcmp(cube_site_of(replay->cube, frame->node)->name, "MPI_Probe") == 0) {
        replay->probe = *frame;
        replay->probe.ready_ns = replay->now_ns;
    }
    if (frame->kind == PATH_MPI && text_begins(cube_site_of(replay->cube, frame->node)->name, "MPI_Init") &&
        !replay->replayed[replay->thread].initialised_ns)
        replay->replayed[replay->thread].initialised_ns = replay->now_ns;
    if (frame->kind == PATH_REGION)
        replay->left_region = frame->node;
    LIST_LAST(replay->stack)->inner_ns += replay->now_ns - frame->enter_ns;
    LIST_LAST(replay->stack)->ready_ns = replay->now_ns;
    step(replay, replay->now_ns, current_node(replay), 0);
}

/* Untied tasks can leave their regions in any order. */
static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef region)
{
    struct replay *replay = context;
    if (!advance(replay, tick))
        return OTF2_CALLBACK_INTERRUPT;
    size_t depth = replay->stack.count - 1;
    while (depth > 0 && replay->stack.at[depth].region != region)
        depth--;
    replay->totals.unordered_leaves += depth == 0 || depth != replay->stack.count - 1;
    while (depth > 0 && replay->stack.count > depth)
        leave_frame(replay);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_fork(EVENT, OTF2_Paradigm model, uint32_t threads)
{
    struct replay *replay = context;
    if (!advance(replay, tick))
        return OTF2_CALLBACK_INTERRUPT;
    charge_current(replay);
    uint32_t folded = 0;
    if (attributes && OTF2_AttributeList_TestAttributeByID(attributes, replay->defs->folded))
        OTF2_AttributeList_GetUint32(attributes, replay->defs->folded, &folded);
    replay->forking = replay->starting = true;
    replay->fork_folded = folded;
    replay->left_region = CUBE_NONE;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_join(EVENT, OTF2_Paradigm model)
{
    struct replay *replay = context;
    if (!advance(replay, tick))
        return OTF2_CALLBACK_INTERRUPT;
    if (replay->left_region != CUBE_NONE) {
        step(replay, replay->charged_ns, replay->left_region, 0);
        charge(replay, replay->left_region, METRIC_FORK);
        step(replay, replay->now_ns, current_node(replay), 0);
    }
    replay->left_region = CUBE_NONE;
    replay->forking = replay->starting = false;
    return OTF2_CALLBACK_SUCCESS;
}

/* Numbers a fork by its position among all of this analyser's steps. Its barriers take the numbers from there
 * on. They stay unique, because each barrier adds steps to the master's track. */
static int64_t fork_number(int64_t track_offset, int64_t position)
{
    return track_offset / (int64_t)sizeof(struct step) + position;
}

static const struct step *find_fork(struct replay *replay, uint32_t master, uint32_t team)
{
    struct track *track = &replay->masters_track;
    if (replay->tracked_master != master) {
        track_release(track);
        *track = (struct track){.extent = replay->replayed[master].track, .block_steps = TRACK_LARGE_BLOCK};
        replay->tracked_master = master;
        replay->last_fork = -1;
    }
    const struct step *fork = track_seek(track, replay->now_ns);
    int64_t sought = track->position;
    while (fork && track->position > replay->last_fork && fork->team >> 1 != team)
        fork = track_back(track);
    bool found = fork && track->position > replay->last_fork;
    replay->last_fork = found ? track->position : sought;
    return found ? fork : NULL;
}

/* Puts a worker's region below the path at which its master forked, and starts it at the time of the fork. */
static void follow_master(struct replay *replay, struct team_call *team)
{
    const struct cube_thread *threads = replay->cube->threads.at;
    const struct comm *comm = &replay->defs->comms.at[team->number - 1];
    uint32_t first = replay->cube->processes.at[threads[replay->thread].process].first_thread;
    uint32_t master = comm->threads.count ? comm->threads.at[0] : first;
    if (master < first || master >= replay->thread)
        master = first;
    if (master == replay->thread || replay->stack.count > 1)
        return;
    struct replayed_thread *record = &replay->replayed[replay->thread];
    if (replay->steps == 0)
        record->master = replay->replayed[master].master;
    const struct step *fork = find_fork(replay, master, team->number);
    if (!fork || fork->node == TRACK_NOWHERE)
        return;
    team->next_barrier = fork_number(replay->replayed[master].track.offset, replay->last_fork);
    team->folded = fork->team & 1;
    if (replay->steps == 0 || current_node(replay) == TRACK_NOWHERE)
        replay->charged_ns = replay->steps ? MAX(replay->charged_ns, fork->time_ns) : fork->time_ns;
    else
        charge_current(replay);
    replay->stack.at->node = fork->node;
    replay->starting = true;
    sorter_add(replay->waits,
               &(struct wait_state){-replay->charged_ns, 0, replay->thread, 0, master, team->number,
                                    .kind = WAIT_FOR_FORK},
               0);
}

static OTF2_CallbackCode on_team_begin(EVENT, OTF2_CommRef comm)
{
    struct replay *replay = context;
    uint32_t number = regul_map_get(&replay->defs->comm_numbers, REGUL_KEY(comm));
    if (!number || !advance(replay, tick))
        return OTF2_CALLBACK_INTERRUPT;
    struct team_call *team = LIST_APPEND(replay->teams);
    *team = (struct team_call){fork_number(replay->track_offset, replay->steps), number, false};
    if (replay->forking) {
        team->folded = replay->fork_folded;
        step(replay, replay->charged_ns, current_node(replay), number << 1 | team->folded);
    } else {
        follow_master(replay, team);
    }
    replay->forking = false;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_team_end(EVENT, OTF2_CommRef comm)
{
    struct replay *replay = context;
    replay->teams.count -= replay->teams.count > 0;
    if (replay->stack.count == 1)
        replay->stack.at->node = replay->root;
    replay->starting = false;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_flush(EVENT, OTF2_TimeStamp stop)
{
    struct replay *replay = context;
    if (!advance(replay, tick))
        return OTF2_CALLBACK_INTERRUPT;
    uint32_t parent = current_node(replay);
    if (replay->starting || parent == TRACK_NOWHERE)
        return OTF2_CALLBACK_SUCCESS;
    charge_current(replay);
    uint32_t node = cube_child(replay->cube, parent, replay->flush_site);
    step(replay, replay->now_ns, node, 0);
    if (!advance(replay, stop))
        return OTF2_CALLBACK_INTERRUPT;
    charge(replay, node, METRIC_FLUSH);
    cube_add(replay->cube, node, METRIC_VISITS, replay->thread, 1);
    step(replay, replay->now_ns, parent, 0);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_program_end(EVENT, int64_t status)
{
    return advance(context, tick) ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static OTF2_CallbackCode on_program_begin(EVENT, OTF2_StringRef name, uint32_t count,
                                          const OTF2_StringRef *arguments)
{
    return on_program_end(location, tick, position, context, attributes, 0);
}

void replay_open(struct replay *replay)
{
    struct cube *cube = replay->cube;
    replay->root =
        cube_child(cube, CUBE_NONE, cube_site(cube, (struct site){PATH_PROGRAM, "program", "", 0}));
    replay->flush_site = cube_site(cube, (struct site){PATH_FLUSH, "flush", "", 0});
    replay->slice_ns = replay->defs->length_ns / REPLAY_SLICES + 1;
    OTF2_EvtReaderCallbacks *callbacks = replay->callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetThreadForkCallback(callbacks, on_fork);
    OTF2_EvtReaderCallbacks_SetThreadJoinCallback(callbacks, on_join);
    OTF2_EvtReaderCallbacks_SetThreadTeamBeginCallback(callbacks, on_team_begin);
    OTF2_EvtReaderCallbacks_SetThreadTeamEndCallback(callbacks, on_team_end);
    OTF2_EvtReaderCallbacks_SetBufferFlushCallback(callbacks, on_flush);
    OTF2_EvtReaderCallbacks_SetProgramBeginCallback(callbacks, on_program_begin);
    OTF2_EvtReaderCallbacks_SetProgramEndCallback(callbacks, on_program_end);
    replay_mpi_set_callbacks(callbacks);
    replay_windows_set_callbacks(callbacks);
}

bool replay_thread(struct replay *replay, struct archive *archive, uint32_t thread)
{
    struct replayed_thread *record = &replay->replayed[thread];
    *record = (struct replayed_thread){.master = thread, .analyser = replay->analysers->self};
    replay->thread = thread;
    replay->begun = replay->forking = replay->starting = false;
    replay->now_ns = replay->charged_ns = replay->steps = 0;
    replay->slice = replay->stack.count = replay->teams.count = 0;
    replay->left_region = replay->tracked_master = CUBE_NONE;
    *LIST_APPEND(replay->stack) = (struct frame){.node = replay->root, .kind = PATH_PROGRAM};
    const struct trace_location *location = &replay->defs->locations.at[thread];
    if (!location->left_out && !archive_read_events(archive, location->id, location->events,
                                                    replay->callbacks, replay, &replay->totals.events))
        return false;
    while (replay->stack.count > 1)
        leave_frame(replay);
    charge_current(replay);
    step(replay, replay->now_ns, TRACK_NOWHERE, 0);
    replay_mpi_end_thread(replay);
    record->ended_ns = replay->now_ns;
    for (int slice = 0; slice < REPLAY_SLICES; slice++)
        record->work[slice] = (float)replay->work_ns[slice] / (float)replay->slice_ns;
    memset(replay->work_ns, 0, sizeof replay->work_ns);
    record->track = track_end(&replay->writer);
    replay->track_offset = record->track.offset + record->track.size;
    return true;
}

void replay_close(struct replay *replay)
{
    OTF2_EvtReaderCallbacks_Delete(replay->callbacks);
    track_release(&replay->masters_track);
    free(replay->stack.at);
    free(replay->teams.at);
    free(replay->held.at);
    free(replay->pending.at);
    regul_map_free(&replay->children);
    regul_map_free(&replay->requests);
    regul_map_free(&replay->sides);
}
