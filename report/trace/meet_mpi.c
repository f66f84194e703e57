/* Exchanges come in the order in which they began, which is the order in which MPI matches them. Only those
 * that are under way at one moment of the run are in memory. */
#include <stdlib.h>

#include "libregul/base/util.h"
#include "report/trace/meetings.h"

/* Links are indexes plus one. A queue is a ring, known by its last item. */
struct item {
    struct exchange exchange;
    uint32_t next;
    uint32_t length; /* of the queue, in its last item */
};

struct matcher {
    const struct trace_defs *defs;
    struct sorter *delays;
    LIST(struct item) items;
    uint32_t spare;
    int64_t queued;
    struct regul_map channels;   /* by sender, receiver, communicator and tag */
    struct regul_map operations; /* by communicator and turn */
    struct regul_map turns;      /* by communicator and process */
    LIST(struct exchange) group;
};

static struct item *item_at(const struct matcher *matcher, uint32_t link)
{
    return &matcher->items.at[link - 1];
}

/* This and the next return the queue as it then is. */
static uint32_t push(struct matcher *matcher, uint32_t queue, const struct exchange *exchange)
{
    uint32_t link = matcher->spare;
    if (link) {
        matcher->spare = item_at(matcher, link)->next;
    } else {
        LIST_RESERVE(matcher->items, matcher->items.count + 1);
        link = ++matcher->items.count;
    }
    struct item *item = item_at(matcher, link);
    *item = (struct item){*exchange, link, 1};
    if (queue) {
        struct item *last = item_at(matcher, queue);
        item->next = last->next;
        item->length += last->length;
        last->next = link;
    }
    matcher->queued++;
    return link;
}

static uint32_t pop(struct matcher *matcher, uint32_t queue, struct exchange *exchange)
{
    struct item *last = item_at(matcher, queue);
    uint32_t link = last->next;
    struct item *first = item_at(matcher, link);
    *exchange = first->exchange;
    last->next = first->next;
    last->length--;
    first->next = matcher->spare;
    matcher->spare = link;
    matcher->queued--;
    return link == queue ? 0 : queue;
}

static void wait_for(struct matcher *matcher, const struct exchange *own, const struct exchange *other,
                     enum metric metric)
{
    int64_t until_ns = MIN(other->began_ns, own->leave_ns);
    if (until_ns > own->enter_ns)
        sorter_add(matcher->delays,
                   &(struct delay){-until_ns, own->enter_ns, own->thread, own->node, other->thread, metric},
                   0);
}

static uint32_t process_of(const struct matcher *matcher, const struct exchange *exchange)
{
    return matcher->defs->cube->threads.at[exchange->thread].process;
}

static void match_message(struct matcher *matcher, const struct exchange *own)
{
    bool sends = own->part == PART_SEND;
    uint32_t process = process_of(matcher, own);
    struct regul_map_key channel = {sends ? process : own->partner, sends ? own->partner : process,
                                    (uint64_t)own->comm << 32 | own->tag};
    uint32_t queue = regul_map_get(&matcher->channels, channel);
    if (!queue || item_at(matcher, queue)->exchange.part == own->part) {
        queue = push(matcher, queue, own);
    } else {
        struct exchange other;
        queue = pop(matcher, queue, &other);
        const struct exchange *send = sends ? own : &other, *receive = sends ? &other : own;
        wait_for(matcher, receive, send, METRIC_LATE_SENDER);
        if (receive->began_ns < send->leave_ns)
            wait_for(matcher, send, receive, METRIC_LATE_RECEIVER);
    }
    heap_map_set(&matcher->channels, channel, queue);
}

static void settle(struct matcher *matcher)
{
    static const struct {
        enum metric metric; /* METRIC_WORK for a part that waits for nobody */
        enum part awaited;
    } rules[PART_BYSTANDER + 1] = {
        [PART_BARRIER] = {METRIC_WAIT_AT_BARRIER, PART_BARRIER},
        [PART_ALL_TO_ALL] = {METRIC_WAIT_AT_NXN, PART_ALL_TO_ALL},
        [PART_REDUCE_ROOT] = {METRIC_EARLY_REDUCE, PART_REDUCE_SENDER},
        [PART_BROADCAST_RECEIVER] = {METRIC_LATE_BROADCAST, PART_BROADCAST_ROOT},
    };
    const struct exchange *latest[PART_BYSTANDER + 1] = {0};
    const struct exchange *end = matcher->group.at + matcher->group.count;
    for (const struct exchange *own = matcher->group.at; own < end; own++)
        latest[own->part] = own;
    for (const struct exchange *own = matcher->group.at; own < end; own++)
        if (rules[own->part].metric != METRIC_WORK && latest[rules[own->part].awaited])
            wait_for(matcher, own, latest[rules[own->part].awaited], rules[own->part].metric);
}

static void match_collective(struct matcher *matcher, const struct exchange *own)
{
    uint32_t process = process_of(matcher, own);
    uint64_t turn = regul_map_get(&matcher->turns, REGUL_KEY(own->comm, process)) + 1;
    heap_map_set(&matcher->turns, REGUL_KEY(own->comm, process), turn);
    uint32_t queue = push(matcher, regul_map_get(&matcher->operations, REGUL_KEY(own->comm, turn)), own);
    if (item_at(matcher, queue)->length == matcher->defs->comms.at[own->comm].present) {
        for (matcher->group.count = 0; queue;)
            queue = pop(matcher, queue, LIST_APPEND(matcher->group));
        settle(matcher);
    }
    heap_map_set(&matcher->operations, REGUL_KEY(own->comm, turn), queue);
}

int64_t meet_in_mpi(const struct trace_defs *defs, struct sorter *exchanges, struct sorter *delays)
{
    struct matcher matcher = {.defs = defs, .delays = delays};
    LIST_RESERVE(matcher.items, 1);
    for (const struct exchange *next; (next = sorter_next(exchanges));)
        (next->part <= PART_RECEIVE ? match_message : match_collective)(&matcher, next);
    free(matcher.items.at);
    free(matcher.group.at);
    regul_map_free(&matcher.channels);
    regul_map_free(&matcher.operations);
    regul_map_free(&matcher.turns);
    return matcher.queued;
}
