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

static void add_wait(struct matcher *matcher, const struct mpi_op *own, const struct mpi_op *other,
                     enum metric metric)
{
    int64_t until_ns = MIN(other->began_ns, own->leave_ns);
    if (until_ns > own->enter_ns)
        sorter_add(
            matcher->waits,
            &(struct wait_state){-until_ns, own->enter_ns, own->thread, own->node, other->thread, metric}, 0);
}

static uint32_t process_of(const struct matcher *matcher, const struct mpi_op *op)
{
    return matcher->defs->cube->threads.at[op->thread].process;
}

static void match_message(struct matcher *matcher, const struct mpi_op *own)
{
    bool sends = own->role == OP_SEND;
    uint32_t process = process_of(matcher, own);
    struct regul_map_key channel = {sends ? process : own->partner, sends ? own->partner : process,
                                    (uint64_t)own->comm << 32 | own->tag};
    uint32_t queue = regul_map_get(&matcher->channels, channel);
    if (!queue || item_at(matcher, queue)->op.role == own->role) {
        queue = push(matcher, queue, own);
    } else {
        struct mpi_op other;
        queue = pop(matcher, queue, &other);
        const struct mpi_op *send = sends ? own : &other, *receive = sends ? &other : own;
        add_wait(matcher, receive, send, METRIC_LATE_SENDER);
        if (receive->began_ns < send->leave_ns)
            add_wait(matcher, send, receive, METRIC_LATE_RECEIVER);
    }
    heap_map_set(&matcher->channels, channel, queue);
}

static void resolve_collective(struct matcher *matcher)
{
    static const struct {
        enum metric metric; /* METRIC_WORK for a role that waits for nobody */
        enum op_role awaited;
    } rules[OP_BYSTANDER + 1] = {
        [OP_BARRIER] = {METRIC_WAIT_AT_BARRIER, OP_BARRIER},
        [OP_ALL_TO_ALL] = {METRIC_WAIT_AT_NXN, OP_ALL_TO_ALL},
        [OP_REDUCE_ROOT] = {METRIC_EARLY_REDUCE, OP_REDUCE_SENDER},
        [OP_BROADCAST_RECEIVER] = {METRIC_LATE_BROADCAST, OP_BROADCAST_ROOT},
    };
    const struct mpi_op *latest[OP_BYSTANDER + 1] = {0};
    const struct mpi_op *end = matcher->group.at + matcher->group.count;
    for (const struct mpi_op *own = matcher->group.at; own < end; own++)
        latest[own->role] = own;
    for (const struct mpi_op *own = matcher->group.at; own < end; own++)
        if (rules[own->role].metric != METRIC_WORK && latest[rules[own->role].awaited])
            add_wait(matcher, own, latest[rules[own->role].awaited], rules[own->role].metric);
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
        resolve_collective(matcher);
    }
    heap_map_set(&matcher->operations, REGUL_KEY(own->comm, sequence), queue);
}

int64_t find_mpi_waits(const struct trace_defs *defs, struct sorter *mpi_ops, struct sorter *waits)
{
    struct matcher matcher = {.defs = defs, .waits = waits};
    LIST_RESERVE(matcher.items, 1);
    for (const struct mpi_op *next; (next = sorter_next(mpi_ops));)
        (next->role <= OP_RECEIVE ? match_message : match_collective)(&matcher, next);
    free(matcher.items.at);
    free(matcher.group.at);
    regul_map_free(&matcher.channels);
    regul_map_free(&matcher.operations);
    regul_map_free(&matcher.sequence_numbers);
    return matcher.queued;
}
