/* Operations arrive in the order in which they began, which is the order in which MPI matches them. Only
 * those that still lack a partner are in memory. */
#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/wait_states.h"

/* A link is an index plus one. A queue is a circular list, identified by the link to its last item. */
struct item {
    struct mpi_op op;
    uint32_t next;
    uint32_t length; /* of the queue, in its last item */
};

/* The messages to a process that have been sent, but that it has not yet taken. */
struct inbox {
    int64_t unmatched, unmatched_since_ns; /* those for which it has posted no receive */
    int64_t taken_at_ns, sent_at_ns;       /* of the matched one that it takes last */
};

struct matcher {
    const struct trace_defs *defs;
    struct sorter *waits;
    LIST(struct item) items;
    uint32_t free_list;
    int64_t queued;
    struct regul_map channels;         /* queues, by sender, receiver, communicator and tag */
    struct regul_map operations;       /* queues, by communicator and sequence number */
    struct regul_map sequence_numbers; /* the collectives so far, by communicator and process */
    LIST(struct mpi_op) group;
    struct inbox *inboxes;         /* by process */
    const struct mpi_op **members; /* by process, for a scan */
    struct window_locks locks;
};

static struct item *item_at(const struct matcher *matcher, uint32_t link)
{
    return &matcher->items.at[link - 1];
}

/* push and pop return the queue's new link, which is 0 for an empty queue. */
static uint32_t push(struct matcher *matcher, uint32_t queue, const struct mpi_op *op)
{
    uint32_t link = matcher->free_list;
    if (link) {
        matcher->free_list = item_at(matcher, link)->next;
    } else {
        LIST_RESERVE(matcher->items, matcher->items.count + 1);
        link = ++matcher->items.count;
    }
    struct item *item = item_at(matcher, link);
    *item = (struct item){*op, link, 1};
    if (queue) {
        struct item *last = item_at(matcher, queue);
        item->next = last->next;
        item->length += last->length;
        last->next = link;
    }
    matcher->queued++;
    return link;
}

static uint32_t pop(struct matcher *matcher, uint32_t queue, struct mpi_op *op)
{
    struct item *last = item_at(matcher, queue);
    uint32_t link = last->next;
    struct item *first = item_at(matcher, link);
    *op = first->op;
    last->next = first->next;
    last->length--;
    first->next = matcher->free_list;
    matcher->free_list = link;
    matcher->queued--;
    return link == queue ? 0 : queue;
}

/* Returns a wait, whose length need not be positive. */
static struct wait_state wait_for(const struct mpi_op *own, const struct mpi_op *other, enum metric metric)
{
    return (struct wait_state){-MIN(other->began_ns, own->leave_ns),
                               own->enter_ns,
                               own->thread,
                               own->node,
                               other->thread,
                               .kind = WAIT_IN_MPI,
                               .metric = metric};
}

static void add_wait(struct matcher *matcher, struct wait_state wait)
{
    if (-wait.minus_until_ns > wait.enter_ns)
        sorter_add(matcher->waits, &wait, 0);
}

static uint32_t process_of(const struct matcher *matcher, const struct mpi_op *op)
{
    return matcher->defs->cube->threads.at[op->thread].process;
}

/* Returns since when another message has been there to be taken, which the receiver takes only after this
 * one. */
static int64_t overtaken_since(const struct inbox *inbox, const struct mpi_op *receive)
{
    int64_t since_ns = inbox->unmatched ? inbox->unmatched_since_ns : INT64_MAX;
    return inbox->taken_at_ns >= receive->leave_ns ? MIN(since_ns, inbox->sent_at_ns) : since_ns;
}

static void resolve_message(struct matcher *matcher, const struct mpi_op *send, const struct mpi_op *receive)
{
    struct inbox *inbox = &matcher->inboxes[send->partner];
    struct wait_state wait = wait_for(receive, send, METRIC_LATE_SENDER);
    if (!receive->receives_several)
        wait.wrong_order_ns =
            MAX(-wait.minus_until_ns - MAX(overtaken_since(inbox, receive), wait.enter_ns), 0);
    add_wait(matcher, wait);
    if (receive->began_ns < send->leave_ns)
        add_wait(matcher, wait_for(send, receive, METRIC_LATE_RECEIVER));
    if (receive->enter_ns > inbox->taken_at_ns) {
        inbox->taken_at_ns = receive->enter_ns;
        inbox->sent_at_ns = send->began_ns;
    }
}

/* A call that returned before the post did not need it. */
static void resolve_window_message(struct matcher *matcher, const struct mpi_op *send,
                                   const struct mpi_op *receive)
{
    if (send->tag == TAG_COMPLETE)
        add_wait(matcher, wait_for(receive, send, METRIC_EARLY_WAIT));
    else if (send->began_ns < receive->leave_ns)
        add_wait(matcher, wait_for(receive, send, METRIC_LATE_POST));
}

static void match_message(struct matcher *matcher, const struct mpi_op *own)
{
    bool sends = own->role == OP_SEND;
    uint32_t process = process_of(matcher, own);
    struct regul_map_key channel = {sends ? process : own->partner, sends ? own->partner : process,
                                    (uint64_t)own->comm << 32 | own->tag};
    bool on_window = matcher->defs->comms.at[own->comm].is_window;
    struct inbox *inbox = &matcher->inboxes[sends ? own->partner : process];
    uint32_t queue = regul_map_get(&matcher->channels, channel);
    if (!queue || item_at(matcher, queue)->op.role == own->role) {
        queue = push(matcher, queue, own);
        if (sends && !on_window && inbox->unmatched++ == 0)
            inbox->unmatched_since_ns = own->began_ns;
    } else {
        struct mpi_op other;
        queue = pop(matcher, queue, &other);
        inbox->unmatched -= !sends && !on_window;
        (on_window ? resolve_window_message : resolve_message)(matcher, sends ? own : &other,
                                                               sends ? &other : own);
    }
    heap_map_set(&matcher->channels, channel, queue);
}

/* Each rank waits for the last of the lower ones. */
static void resolve_scan(struct matcher *matcher)
{
    const struct comm *comm = &matcher->defs->comms.at[matcher->group.at->comm];
    for (size_t i = 0; i < matcher->group.count; i++)
        matcher->members[process_of(matcher, &matcher->group.at[i])] = &matcher->group.at[i];
    const struct mpi_op *latest = NULL;
    for (size_t rank = 0; rank < comm->threads.count; rank++) {
        uint32_t thread = comm->threads.at[rank];
        const struct mpi_op *own =
            thread == CUBE_NONE ? NULL : matcher->members[matcher->defs->cube->threads.at[thread].process];
        if (own && latest)
            add_wait(matcher, wait_for(own, latest, METRIC_EARLY_SCAN));
        if (own && (!latest || own->began_ns > latest->began_ns))
            latest = own;
    }
    for (size_t i = 0; i < matcher->group.count; i++)
        matcher->members[process_of(matcher, &matcher->group.at[i])] = NULL;
}

static void resolve_collective(struct matcher *matcher)
{
    static const struct {
        enum metric metric; /* METRIC_WORK for a role that waits for nobody */
        enum op_role awaited;
    } rules[OP_BYSTANDER + 1] = {
        [OP_BARRIER] = {METRIC_WAIT_AT_BARRIER, OP_BARRIER},
        [OP_ALL_TO_ALL] = {METRIC_WAIT_AT_NXN, OP_ALL_TO_ALL},
        [OP_FENCE] = {METRIC_WAIT_AT_FENCE, OP_FENCE},
        [OP_REDUCE_ROOT] = {METRIC_EARLY_REDUCE, OP_REDUCE_SENDER},
        [OP_BROADCAST_RECEIVER] = {METRIC_LATE_BROADCAST, OP_BROADCAST_ROOT},
    };
    const struct mpi_op *latest[OP_BYSTANDER + 1] = {0};
    const struct mpi_op *end = matcher->group.at + matcher->group.count;
    for (const struct mpi_op *own = matcher->group.at; own < end; own++)
        latest[own->role] = own;
    for (const struct mpi_op *own = matcher->group.at; own < end; own++) {
        const struct mpi_op *awaited = latest[rules[own->role].awaited];
        /* A fence need not wait for ranks that it has exchanged nothing with. */
        if (rules[own->role].metric == METRIC_WORK || !awaited ||
            (own->role == OP_FENCE && awaited->began_ns > own->leave_ns))
            continue;
        struct wait_state wait = wait_for(own, awaited, rules[own->role].metric);
        wait.group = awaited->role == own->role ? own->comm + 1 : 0;
        add_wait(matcher, wait);
    }
}

static void match_collective(struct matcher *matcher, const struct mpi_op *own)
{
    uint32_t process = process_of(matcher, own);
    uint64_t sequence = regul_map_get(&matcher->sequence_numbers, REGUL_KEY(own->comm, process)) + 1;
    heap_map_set(&matcher->sequence_numbers, REGUL_KEY(own->comm, process), sequence);
    uint32_t queue = push(matcher, regul_map_get(&matcher->operations, REGUL_KEY(own->comm, sequence)), own);
    if (item_at(matcher, queue)->length == matcher->defs->comms.at[own->comm].present) {
        for (matcher->group.count = 0; queue;)
            queue = pop(matcher, queue, LIST_APPEND(matcher->group));
        (own->role == OP_SCAN ? resolve_scan : resolve_collective)(matcher);
    }
    heap_map_set(&matcher->operations, REGUL_KEY(own->comm, sequence), queue);
}

static void match_lock(struct matcher *matcher, const struct mpi_op *own)
{
    const struct mpi_op *release = window_locks_follow(&matcher->locks, own);
    if (release)
        add_wait(matcher, wait_for(own, release, METRIC_WINDOW_LOCK));
}

int64_t find_mpi_waits(const struct trace_defs *defs, struct sorter *mpi_ops, struct sorter *waits)
{
    struct matcher matcher = {.defs = defs, .waits = waits};
    LIST_RESERVE(matcher.items, 1);
    matcher.inboxes = heap_alloc(defs->cube->processes.count, sizeof *matcher.inboxes);
    matcher.members = heap_alloc(defs->cube->processes.count, sizeof(struct mpi_op *));
    for (const struct mpi_op *next; (next = sorter_next(mpi_ops));)
        (next->role <= OP_RECEIVE   ? match_message
         : next->role >= OP_LOCKING ? match_lock
                                    : match_collective)(&matcher, next);
    free(matcher.items.at);
    free(matcher.group.at);
    free(matcher.inboxes);
    free(matcher.members);
    window_locks_free(&matcher.locks);
    regul_map_free(&matcher.channels);
    regul_map_free(&matcher.operations);
    regul_map_free(&matcher.sequence_numbers);
    return matcher.queued;
}
