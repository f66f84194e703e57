#include "libregul/base/util.h"
#include "report/trace/replay.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' parameters are OTF2's */

#define NO_PARTNER UINT32_MAX

static uint32_t own_process(const struct replay *replay)
{
    return replay->cube->threads.at[replay->thread].process;
}

static uint32_t process_at(const struct replay *replay, const struct comm *comm, uint64_t rank)
{
    bool known = rank < comm->threads.count && comm->threads.at[rank] != CUBE_NONE;
    return known ? replay->cube->threads.at[comm->threads.at[rank]].process : NO_PARTNER;
}

static bool in_first_group(struct replay *replay, uint32_t number)
{
    const struct comm *comm = &replay->defs->comms.at[number];
    uint64_t side = regul_map_get(&replay->sides, REGUL_KEY(number, own_process(replay)));
    if (!side) {
        side = 2;
        for (uint32_t rank = 0; rank < comm->first_group; rank++)
            if (process_at(replay, comm, rank) == own_process(replay))
                side = 1;
        heap_map_set(&replay->sides, REGUL_KEY(number, own_process(replay)), side);
    }
    return side == 1;
}

/* On an intercommunicator a rank is one of the other group. MPI_COMM_SELF lists no members. */
static uint32_t partner_of(struct replay *replay, uint32_t number, uint32_t rank)
{
    const struct comm *comm = replay->defs->comms.at[number].ranks;
    if (comm->threads.count == 0)
        return own_process(replay);
    uint64_t skipped = comm->first_group && in_first_group(replay, number) ? comm->first_group : 0;
    return process_at(replay, comm, skipped + rank);
}

/* All that must meet go to one peer. */
static void pass_on(struct replay *replay, const struct exchange *exchange)
{
    if (exchange->partner == NO_PARTNER)
        return;
    uint32_t place = exchange->part == PART_SEND      ? exchange->partner
                     : exchange->part == PART_RECEIVE ? own_process(replay)
                                                      : exchange->comm;
    sorter_add(replay->exchanges, exchange, (int)(place % replay->peers->count));
}

/* An exchange that begins in the current call, and waits nowhere yet. */
static struct exchange begin(const struct replay *replay)
{
    const struct frame *frame = LIST_LAST(replay->stack);
    return (struct exchange){.began_ns = frame->kind == PATH_MPI ? frame->enter_ns : replay->now_ns,
                             .thread = replay->thread,
                             .partner = NO_PARTNER};
}

static void complete(struct replay *replay, struct exchange exchange)
{
    const struct frame *frame = LIST_LAST(replay->stack);
    if (frame->kind != PATH_MPI) {
        pass_on(replay, &exchange);
        return;
    }
    exchange.enter_ns = frame->enter_ns;
    exchange.node = frame->node;
    *LIST_APPEND(replay->held) = exchange;
}

void replay_mpi_return(struct replay *replay)
{
    if (LIST_LAST(replay->stack)->node != LIST_LAST(replay->held)->node)
        return;
    for (size_t i = 0; i < replay->held.count; i++) {
        replay->held.at[i].leave_ns = replay->now_ns;
        pass_on(replay, &replay->held.at[i]);
    }
    replay->held.count = 0;
}

/* A request that this thread did not make counts as begun in the current call. */
static struct exchange take_request(struct replay *replay, uint64_t request)
{
    uint32_t place = regul_map_get(&replay->requests, REGUL_KEY(request));
    if (!place)
        return begin(replay);
    heap_map_set(&replay->requests, REGUL_KEY(request), 0);
    struct exchange exchange = replay->pending.at[place - 1];
    replay->pending.at[place - 1] = (struct exchange){.partner = NO_PARTNER, .tag = replay->spare};
    replay->spare = place;
    return exchange;
}

static struct exchange end_request(struct replay *replay, uint64_t request)
{
    replay->totals.strange_requests += !regul_map_get(&replay->requests, REGUL_KEY(request));
    return take_request(replay, request);
}

static void keep_request(struct replay *replay, uint64_t request, struct exchange exchange)
{
    struct exchange freed = take_request(replay, request);
    pass_on(replay, &freed);
    uint32_t place = replay->spare;
    if (place) {
        replay->spare = replay->pending.at[place - 1].tag;
        replay->pending.at[place - 1] = exchange;
    } else {
        *LIST_APPEND(replay->pending) = exchange;
        place = replay->pending.count;
    }
    heap_map_set(&replay->requests, REGUL_KEY(request), place);
}

void replay_mpi_end_thread(struct replay *replay)
{
    for (size_t i = 0; i < replay->pending.count; i++)
        pass_on(replay, &replay->pending.at[i]);
    replay->pending.count = replay->held.count = replay->spare = 0;
    replay->probe.kind = PATH_PROGRAM;
    regul_map_free(&replay->requests);
}

static void count_bytes(struct replay *replay, enum metric metric, uint64_t bytes)
{
    if (bytes < UINT64_C(1) << 48) /* not OTF2's "undefined" */
        cube_add(replay->cube, LIST_LAST(replay->stack)->node, metric, replay->thread, (int64_t)bytes);
}

static struct exchange message(struct replay *replay, struct exchange exchange, enum part part, uint32_t rank,
                               OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    replay->probe.kind = PATH_PROGRAM;
    count_bytes(replay, part == PART_SEND ? METRIC_SENT : METRIC_RECEIVED, bytes);
    uint32_t number = regul_map_get(&replay->defs->comm_numbers, REGUL_KEY(comm));
    exchange.part = part;
    exchange.comm = number - 1;
    exchange.partner = number ? partner_of(replay, number - 1, rank) : NO_PARTNER;
    exchange.tag = tag;
    replay->totals.unmatched += exchange.partner == NO_PARTNER;
    return exchange;
}

static OTF2_CallbackCode on_send(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    complete(context, message(context, begin(context), PART_SEND, rank, comm, tag, bytes));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_isend(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    keep_request(context, request, message(context, begin(context), PART_SEND, rank, comm, tag, bytes));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_isend_complete(EVENT, uint64_t request)
{
    complete(context, end_request(context, request));
    return OTF2_CALLBACK_SUCCESS;
}

/* After a blocking probe the message is there, so the wait for it was in the probe. */
static OTF2_CallbackCode on_receive(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    struct replay *replay = context;
    struct frame probe = replay->probe;
    struct exchange receive = message(replay, begin(replay), PART_RECEIVE, rank, comm, tag, bytes);
    if (probe.kind == PATH_MPI) {
        receive.began_ns = receive.enter_ns = probe.enter_ns;
        receive.leave_ns = probe.ready_ns;
        receive.node = probe.node;
        pass_on(replay, &receive);
    } else {
        complete(replay, receive);
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_request(EVENT, uint64_t request)
{
    keep_request(context, request, begin(context));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_irecv(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    complete(context, message(context, end_request(context, request), PART_RECEIVE, rank, comm, tag, bytes));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    take_request(context, request);
    return OTF2_CALLBACK_SUCCESS;
}

static enum part rooted_part(struct replay *replay, uint32_t comm, uint32_t root, enum part as_root,
                             enum part otherwise)
{
    if (root == OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        return PART_BYSTANDER;
    bool is_root = root == OTF2_COLLECTIVE_ROOT_SELF || partner_of(replay, comm, root) == own_process(replay);
    return is_root ? as_root : otherwise;
}

static void collective(struct replay *replay, struct exchange exchange, OTF2_CollectiveOp operation,
                       OTF2_CommRef comm, uint32_t root, uint64_t sent, uint64_t received)
{
    replay->probe.kind = PATH_PROGRAM;
    count_bytes(replay, METRIC_SENT, sent);
    count_bytes(replay, METRIC_RECEIVED, received);
    uint32_t number = regul_map_get(&replay->defs->comm_numbers, REGUL_KEY(comm));
    if (!number || replay->defs->comms.at[number - 1].present < 2)
        return;
    exchange.comm = number - 1;
    exchange.partner = 0;
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        exchange.part = PART_BARRIER;
        break;
    case OTF2_COLLECTIVE_OP_ALLGATHER ... OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        exchange.part = PART_ALL_TO_ALL;
        break;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        exchange.part = rooted_part(replay, exchange.comm, root, PART_REDUCE_ROOT, PART_REDUCE_SENDER);
        break;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        exchange.part =
            rooted_part(replay, exchange.comm, root, PART_BROADCAST_ROOT, PART_BROADCAST_RECEIVER);
        break;
    default:
        return;
    }
    complete(replay, exchange);
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root,
                                       uint64_t sent, uint64_t received)
{
    collective(context, begin(context), operation, comm, root, sent, received);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_complete(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                                uint32_t root, uint64_t sent, uint64_t received,
                                                uint64_t request)
{
    collective(context, end_request(context, request), operation, comm, root, sent, received);
    return OTF2_CALLBACK_SUCCESS;
}

/* It is a barrier in effect: without that, the critical path would start on any rank that waited there. */
void replay_mpi_finalize(struct replay *replay)
{
    struct exchange exchange = begin(replay);
    exchange.part = PART_BARRIER;
    exchange.partner = 0;
    if (replay->defs->comms.at->present > 1)
        complete(replay, exchange);
}

void replay_mpi_listen(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_isend);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_isend_complete);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_receive);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_request);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_irecv);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, on_cancelled);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_collective);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks, on_request);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks, on_collective_complete);
}
