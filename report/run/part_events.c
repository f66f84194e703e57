/* Writes a part's events with OTF2. Regions are numbered as the part's paths, and communicators, windows
 * and groups in the order of their use. The join maps them to the run's definitions. */
#include <errno.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"
#include "report/run/part.h"
#include "report/run/part_archive.h"
#include "report/run/text.h"

struct writing {
    struct part *part;
    OTF2_AttributeList *attributes;
    json_t *communicators, *teams, *windows, *groups;
    bool failed;

    /* The state of the thread that is being written. */
    const struct live_thread *thread;
    OTF2_EvtWriter *writer;
    OTF2_TimeStamp time;
    uint32_t team, team_size; /* of the last share */
    int depth;
    const struct live_node *stack[LIVE_MAX_DEPTH];
};

#define WRITE(event, ...)                                                                                    \
    (writing->failed |= OTF2_EvtWriter_##event(writing->writer, NULL, writing->time, ##__VA_ARGS__) != 0)

static void advance(struct writing *writing, int64_t own_ns)
{
    int64_t time = part_time(writing->part, own_ns);
    writing->time = MAX((int64_t)writing->time, time);
}

static bool is_master(const struct writing *writing)
{
    return writing->thread->master == writing->thread->index;
}

static void push(struct writing *writing, const struct live_node *node)
{
    const struct part_unit *unit = part_unit(writing->part, node);
    writing->stack[writing->depth++] = node;
    if (!unit->excluded)
        WRITE(Enter, unit->number);
}

static void pop_to(struct writing *writing, int depth)
{
    while (writing->depth > depth) {
        const struct live_node *node = writing->stack[--writing->depth];
        const struct part_unit *unit = part_unit(writing->part, node);
        if (!unit->excluded)
            WRITE(Leave, unit->number);
        if (node->kind == KIND_REGION)
            WRITE(ThreadTeamEnd, writing->team);
        if (node->kind == KIND_REGION && is_master(writing))
            WRITE(ThreadJoin, OTF2_PARADIGM_OPENMP);
    }
}

/* Returns the node's index on the stack, or -1. */
static int position(const struct writing *writing, const struct live_node *node)
{
    int at = writing->depth ? (int)node->depth - (int)writing->stack[0]->depth : -1;
    return at >= 0 && at < writing->depth && writing->stack[at] == node ? at : -1;
}

/* Makes the node's parent the top of the stack. Other frames are left at the time of the previous event, and
 * missing ancestors are entered at at_ns. */
static void enter_ancestors(struct writing *writing, const struct live_node *node, int64_t at_ns)
{
    const struct live_node *missing[LIVE_MAX_DEPTH];
    int count = 0;
    while ((node = part_record(writing->part, node->parent, LIVE_NODE)) && position(writing, node) < 0)
        missing[count++] = node;
    pop_to(writing, node ? position(writing, node) + 1 : 0);
    advance(writing, at_ns);
    while (count)
        push(writing, missing[--count]);
}

static uint32_t add_communicator(struct writing *writing, json_t *definition)
{
    json_array_append_new(writing->communicators, definition);
    return json_array_size(writing->communicators) - 1;
}

static uint32_t team_of(struct writing *writing, uint32_t size)
{
    const struct part *part = writing->part;
    struct text key = text_format("%x %x", writing->thread->master, size);
    const json_t *known = json_object_get(writing->teams, key.text);
    if (known)
        return json_integer_value(known);
    json_t *threads = json_array();
    for (uint32_t number = 0; number < MIN(size, REGUL_MAX_CORES); number++)
        for (uint32_t i = 0; i < part->thread_count; i++)
            if (part->threads[i] && part->threads[i]->master == writing->thread->master &&
                part->threads[i]->number == number)
                json_array_append_new(threads, json_integer(i));
    uint32_t team = add_communicator(writing, json_pack("{so}", "threads", threads));
    json_object_set_new(writing->teams, key.text, json_integer(team));
    return team;
}

static json_t *members_of(const struct live_communicator *group)
{
    json_t *ranks = json_array();
    for (uint32_t i = 0; i < group->size; i++)
        json_array_append_new(ranks, json_integer(group->members[i]));
    return ranks;
}

static uint32_t communicator_of(struct writing *writing, live_ref ref)
{
    const struct live_communicator *communicator = part_record(writing->part, ref, LIVE_COMMUNICATOR);
    if (!communicator)
        return OTF2_UNDEFINED_COMM;
    struct part_unit *unit = part_unit(writing->part, communicator);
    if (!unit->number)
        unit->number =
            1 + add_communicator(writing, json_pack("{sI so}", "id", (json_int_t)communicator->identity,
                                                    "ranks", members_of(communicator)));
    return unit->number - 1;
}

static uint32_t window_of(struct writing *writing, const struct live_rma_window *window)
{
    struct part_unit *unit = part_unit(writing->part, window);
    if (!unit->number) {
        json_array_append_new(writing->windows,
                              json_pack("{sI sI}", "communicator",
                                        (json_int_t)communicator_of(writing, window->communicator), "number",
                                        (json_int_t)window->number));
        unit->number = json_array_size(writing->windows);
    }
    return unit->number - 1;
}

static uint32_t group_of(struct writing *writing, const struct live_communicator *group)
{
    struct part_unit *unit = part_unit(writing->part, group);
    if (!unit->number) {
        json_array_append_new(writing->groups, members_of(group));
        unit->number = json_array_size(writing->groups);
    }
    return unit->number - 1;
}

static void begin_share(struct writing *writing, const struct live_node *node, int64_t at_ns,
                        const union live_details *details)
{
    if (is_master(writing)) {
        enter_ancestors(writing, node, details->share.forked_ns);
        OTF2_AttributeList_AddUint32(writing->attributes, FORK_CORES, details->share.cores);
        OTF2_AttributeList_AddUint32(writing->attributes, FORK_FOLDED, details->share.folded);
        OTF2_AttributeList_AddUint32(writing->attributes, FORK_JOBS, details->share.jobs);
        writing->failed |= OTF2_EvtWriter_ThreadFork(writing->writer, writing->attributes, writing->time,
                                                     OTF2_PARADIGM_OPENMP, details->share.size) != 0;
    } else {
        pop_to(writing, 0);
    }
    advance(writing, at_ns);
    if (writing->team_size != details->share.size)
        writing->team = team_of(writing, writing->team_size = details->share.size);
    WRITE(ThreadTeamBegin, writing->team);
    push(writing, node);
}

static void write_message(struct writing *writing, const struct live_event *event,
                          const struct live_message *message)
{
    uint32_t comm = communicator_of(writing, event->subject), peer = message->peer, tag = message->tag;
    uint64_t sent = message->sent_bytes, received = message->received_bytes, request = message->request;
    switch (event->type) {
    case EVENT_SEND:
        WRITE(MpiSend, peer, comm, tag, sent);
        break;
    case EVENT_ISEND:
        WRITE(MpiIsend, peer, comm, tag, sent, request);
        break;
    case EVENT_ISEND_COMPLETE:
        WRITE(MpiIsendComplete, request);
        break;
    case EVENT_RECV:
        WRITE(MpiRecv, peer, comm, tag, received);
        break;
    case EVENT_IRECV_REQUEST:
        WRITE(MpiIrecvRequest, request);
        break;
    case EVENT_IRECV:
        WRITE(MpiIrecv, peer, comm, tag, received, request);
        break;
    case EVENT_CANCELLED:
        WRITE(MpiRequestCancelled, request);
        break;
    case EVENT_COLLECTIVE_BEGIN:
        WRITE(MpiCollectiveBegin);
        break;
    case EVENT_COLLECTIVE_END:
        WRITE(MpiCollectiveEnd, tag, comm, peer, sent, received);
        break;
    case EVENT_COLLECTIVE_REQUEST:
        WRITE(NonBlockingCollectiveRequest, request);
        break;
    default:
        WRITE(NonBlockingCollectiveComplete, tag, comm, peer, sent, received, request);
    }
}

/* Returns false if the event names no window, or no group where it needs one. */
static bool write_one_sided(struct writing *writing, const struct live_event *event,
                            const struct live_message *message)
{
    const struct live_rma_window *record = part_record(writing->part, event->subject, LIVE_RMA_WINDOW);
    const struct live_communicator *group = part_record(writing->part, message->request, LIVE_GROUP);
    if (!record)
        return false;
    uint32_t window = window_of(writing, record), peer = message->peer;
    OTF2_RmaSyncLevel complete = OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY;
    switch (event->type) {
    case EVENT_RMA_COLLECTIVE_BEGIN:
        WRITE(RmaCollectiveBegin);
        break;
    case EVENT_RMA_COLLECTIVE_END:
        if (message->tag == OPERATION_CREATE_HANDLE)
            WRITE(RmaWinCreate, window);
        if (message->tag == OPERATION_DESTROY_HANDLE)
            WRITE(RmaWinDestroy, window);
        WRITE(RmaCollectiveEnd, message->tag,
              message->tag == OPERATION_BARRIER ? complete : OTF2_RMA_SYNC_LEVEL_PROCESS, window,
              OTF2_UNDEFINED_UINT32, 0, 0);
        break;
    case EVENT_RMA_LOCK:
        WRITE(RmaRequestLock, window, peer, 0, message->tag ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
        break;
    case EVENT_RMA_UNLOCK:
        WRITE(RmaReleaseLock, window, peer, 0);
        break;
    default:
        if (!group)
            return false;
        WRITE(RmaGroupSync, event->type == EVENT_RMA_EPOCH_END ? complete : OTF2_RMA_SYNC_LEVEL_NONE, window,
              group_of(writing, group));
    }
    return true;
}

/* Returns false if the event is invalid. */
static bool write_event(struct writing *writing, const struct live_event *event)
{
    const union live_details *details = (const void *)(event + 1);
    const struct live_node *node = part_record(writing->part, event->subject, LIVE_NODE);
    if (!node && event->type <= EVENT_SHARE_BEGIN)
        return false;
    if (event->type == EVENT_ENTER) {
        enter_ancestors(writing, node, event->at_ns);
        push(writing, node);
    } else if (event->type == EVENT_SHARE_BEGIN) {
        begin_share(writing, node, event->at_ns, details);
    } else if (event->type < EVENT_SHARE_BEGIN) {
        int at = position(writing, node);
        if (at < 0)
            return false;
        while (writing->depth > at + 1 && writing->stack[writing->depth - 1]->kind == KIND_FUNCTION)
            pop_to(writing, writing->depth - 1);
        advance(writing, event->at_ns);
        pop_to(writing, at);
    } else {
        advance(writing, event->at_ns);
        if (event->type == EVENT_FLUSH)
            WRITE(BufferFlush, writing->time + (details->flushed_ns - event->at_ns));
        else if (event->type >= EVENT_RMA_COLLECTIVE_BEGIN)
            return write_one_sided(writing, event, &details->message);
        else
            write_message(writing, event, &details->message);
    }
    return true;
}

static bool write_window(struct writing *writing, const char *window)
{
    for (size_t at = 0; at + sizeof(struct live_event) <= LIVE_WINDOW_BYTES;) {
        const struct live_event *event = (const void *)(window + at);
        if (!event->type)
            break;
        at += live_event_size(event->type);
        if (event->type >= EVENT_TYPE_COUNT || at > LIVE_WINDOW_BYTES || !write_event(writing, event))
            return false;
    }
    return true;
}

/* The file consists of fixed-size windows. A short last one was never mapped, so it holds no events. */
static bool write_file(struct writing *writing)
{
    static _Alignas(struct live_event) char window[LIVE_WINDOW_BYTES];
    char path[PATH_MAX];
    regul_run_path(path, "%s/events-%u", writing->part->folder, writing->thread->index);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || run_fail(writing->part->run, "cannot read %s: %s", path, strerror(errno));
    bool valid = true;
    while (valid && fread(window, sizeof window, 1, file) == 1)
        valid = write_window(writing, window);
    valid &= !ferror(file);
    fclose(file);
    return valid || run_fail(writing->part->run, "%s is damaged", path);
}

static bool write_thread(struct writing *writing)
{
    const struct part *part = writing->part;
    const struct live_thread *thread = writing->thread;
    writing->time = writing->depth = writing->team_size = 0;
    const struct live_node *root = part_next(part, NULL, LIVE_NODE);
    if (root && root->thread == thread->index) {
        advance(writing, part->process->began_ns);
        push(writing, root);
    }
    if (!write_file(writing))
        return false;
    const struct live_node *open = part_record(part, thread->open, LIVE_NODE);
    if (open && position(writing, open) >= 0)
        pop_to(writing, position(writing, open) + 1);
    else
        pop_to(writing, 1);
    advance(writing, thread->released_ns ? thread->released_ns : open ? part->ended_ns : thread->since_ns);
    pop_to(writing, 0);
    return true;
}

/* Returns each thread's number of events. */
static json_t *write_threads(struct writing *writing, OTF2_Archive *archive)
{
    json_t *counts = json_array();
    for (uint32_t i = 0; i < writing->part->thread_count && !writing->failed; i++) {
        uint64_t count = 0;
        writing->thread = writing->part->threads[i];
        writing->writer = OTF2_Archive_GetEvtWriter(archive, i);
        writing->failed |= !writing->writer || (writing->thread && !write_thread(writing)) ||
                           OTF2_EvtWriter_GetNumberOfEvents(writing->writer, &count) ||
                           OTF2_Archive_CloseEvtWriter(archive, writing->writer);
        json_array_append_new(counts, json_integer((json_int_t)count));
    }
    return counts;
}

bool part_write_trace(struct part *part)
{
    char path[PATH_MAX];
    const struct live_process *process = part->process;
    run_remove(part->folder, "trace");
    run_remove(part->folder, "trace.otf2");
    run_fail(part->run, "cannot write the events in %s/trace", part->folder); /* the default error */
    OTF2_Archive *archive = part_archive_open(part->folder, "trace", 0);
    if (!archive)
        return false;
    struct writing writing = {
        .part = part, OTF2_AttributeList_New(), json_array(), json_object(), json_array(), json_array()};
    for (const struct live_topology *at = NULL; (at = part_next(part, at, LIVE_TOPOLOGY));)
        communicator_of(&writing, at->communicator);
    // clang-format off
    json_t *document = json_pack("{ss si so si si si sb sI sI sI so sO sO so so so so}",
        "format", "regul events", "version", REGUL_RUN_VERSION, "host", json_printable(process->host),
        "pid", process->pid, "rank", process->rank, "ranks", process->ranks, "mpi", process->mpi,
        "world", (json_int_t)process->world, "first", (json_int_t)part_time(part, process->began_ns),
        "last", (json_int_t)part_time(part, part->ended_ns), "events", write_threads(&writing, archive),
        "paths", part->paths, "roles", part->roles, "communicators", writing.communicators,
        "windows", writing.windows, "groups", writing.groups, "topologies", part_topologies(part));
    // clang-format on
    writing.failed |= OTF2_Archive_CloseEvtFiles(archive) != 0;
    writing.failed |= OTF2_Archive_Close(archive) != 0;
    run_remove(part->folder, "trace.otf2");
    bool written = !writing.failed && regul_run_path(path, "%s/trace.json", part->folder) &&
                   run_save(part->run, path, document);
    OTF2_AttributeList_Delete(writing.attributes);
    json_decref(writing.teams);
    json_decref(document);
    return written;
}
