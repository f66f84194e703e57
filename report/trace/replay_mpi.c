#include "report/trace/replay.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' parameters are OTF2's */

#define NO_PARTNER UINT32_MAX

static uint32_t own_process(const struct replay *replay)
{
    return replay->cube->threads.at[replay->thread].process;
}

uint32_t replay_mpi_process_at(const struct replay *replay, const struct comm *comm, uint64_t rank)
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
            if (replay_mpi_process_at(replay, comm, rank) == own_process(replay))
                side = 1;
        heap_map_set(&replay->sides, REGUL_KEY(number, own_process(replay)), side);
    }
    return side == 1;
}

/* Returns a rank's process. On an intercommunicator it is in the remote group. MPI_COMM_SELF lists no
 * members. */
static uint32_t partner_of(struct replay *replay, uint32_t number, uint32_t rank)
{
    const struct comm *comm = replay->defs->comms.at[number].ranks;
    if (comm->threads.count == 0)
        return own_process(replay);
    uint64_t skipped = comm->first_group && in_first_group(replay, number) ? comm->first_group : 0;
    return replay_mpi_process_at(replay, comm, skipped + rank);
}

/* Operations that must be matched with each other are sent to the same analyser. */
static void submit(struct replay *replay, const struct mpi_op *op)
{
    if (op->partner == NO_PARTNER)
        return;
    uint32_t place = op->role == OP_SEND      ? op->partner
                     : op->role == OP_RECEIVE ? own_process(replay)
                                              : op->comm;
    sorter_add(replay->mpi_ops, op, (int)(place % replay->analysers->count));
}

struct mpi_op replay_mpi_begin_op(const struct replay *replay)
{
    const struct frame *frame = LIST_LAST(replay->stack);
    return (struct mpi_op){.began_ns = frame->kind == PATH_MPI ? frame->enter_ns : replay->now_ns,
                           .thread = replay->thread,
                           .partner = NO_PARTNER};
}

void replay_mpi_complete_op(struct replay *replay, struct mpi_op op)
{
    const struct frame *frame = LIST_LAST(replay->stack);
    if (frame->kind != PATH_MPI) {
        submit(replay, &op);
        return;
    }
    op.enter_ns = frame->enter_ns;
    op.node = frame->node;
    *LIST_APPEND(replay->held) = op;
}

void replay_mpi_return(struct replay *replay)
{
    if (LIST_LAST(replay->stack)->node != LIST_LAST(replay->held)->node)
        return;
    int receives = 0;
    for (size_t i = 0; i < replay->held.count; i++)
        receives += replay->held.at[i].role == OP_RECEIVE;
    for (size_t i = 0; i < replay->held.count; i++) {
        replay->held.at[i].receives_several = receives > 1;
        replay->held.at[i].leave_ns = replay->now_ns;
        if (replay->held.at[i].role == OP_LOCKING)
            replay->held.at[i].began_ns = replay->now_ns;
        submit(replay, &replay->held.at[i]);
    }
    replay->held.count = 0;
}

/* A request that this thread did not make counts as begun in the current call. */
static struct mpi_op take_request(struct replay *replay, uint64_t request)
{
    uint32_t place = regul_map_get(&replay->requests, REGUL_KEY(request));
    if (!place)
        return replay_mpi_begin_op(replay);
    heap_map_set(&replay->requests, REGUL_KEY(request), 0);
    struct mpi_op op = replay->pending.at[place - 1];
    replay->pending.at[place - 1] = (struct mpi_op){.partner = NO_PARTNER, .tag = replay->free_list};
    replay->free_list = place;
    return op;
}

static struct mpi_op end_request(struct replay *replay, uint64_t request)
{
    replay->totals.cross_thread_requests += !regul_map_get(&replay->requests, REGUL_KEY(request));
    return take_request(replay, request);
}

static void store_request(struct replay *replay, uint64_t request, struct mpi_op op)
{
    struct mpi_op freed = take_request(replay, request);
    submit(replay, &freed);
    uint32_t place = replay->free_list;
    if (place) {
        replay->free_list = replay->pending.at[place - 1].tag;
        replay->pending.at[place - 1] = op;
    } else {
        *LIST_APPEND(replay->pending) = op;
        place = replay->pending.count;
    }
    heap_map_set(&replay->requests, REGUL_KEY(request), place);
}

void replay_mpi_end_thread(struct replay *replay)
{
    for (size_t i = 0; i < replay->pending.count; i++)
        submit(replay, &replay->pending.at[i]);
    replay->pending.count = replay->held.count = replay->free_list = 0;
    replay->probe.kind = PATH_PROGRAM;
    regul_map_free(&replay->requests);
    regul_map_free(&replay->exclusive_locks);
}

static void count_bytes(struct replay *replay, enum metric metric, uint64_t bytes)
{
    if (bytes < UINT64_C(1) << 48) /* not OTF2's "undefined" */
        cube_add(replay->cube, LIST_LAST(replay->stack)->node, metric, replay->thread, (int64_t)bytes);
}

static struct mpi_op message_op(struct replay *replay, struct mpi_op op, enum op_role role, uint32_t rank,
                                OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    replay->probe.kind = PATH_PROGRAM;
    count_bytes(replay, role == OP_SEND ? METRIC_SENT : METRIC_RECEIVED, bytes);
    uint32_t number = regul_map_get(&replay->defs->comm_numbers, REGUL_KEY(comm));
    op.role = role;
    op.comm = number - 1;
    op.partner = number ? partner_of(replay, number - 1, rank) : NO_PARTNER;
    op.tag = tag;
    replay->totals.unmatched += op.partner == NO_PARTNER;
    return op;
}

static OTF2_CallbackCode on_send(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    replay_mpi_complete_op(
        context, message_op(context, replay_mpi_begin_op(context), OP_SEND, rank, comm, tag, bytes));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_isend(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    store_request(context, request,
                  message_op(context, replay_mpi_begin_op(context), OP_SEND, rank, comm, tag, bytes));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_isend_complete(EVENT, uint64_t request)
{
    replay_mpi_complete_op(context, end_request(context, request));
    return OTF2_CALLBACK_SUCCESS;
}

/* After a blocking probe the message has arrived, so the wait is in the probe, which ended at ready_ns. */
static OTF2_CallbackCode on_receive(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    struct replay *replay = context;
    struct frame probe = replay->probe;
    struct mpi_op receive =
        message_op(replay, replay_mpi_begin_op(replay), OP_RECEIVE, rank, comm, tag, bytes);
    if (probe.kind == PATH_MPI) {
        receive.began_ns = receive.enter_ns = probe.enter_ns;
        receive.leave_ns = probe.ready_ns;
        receive.node = probe.node;
        submit(replay, &receive);
    } else {
        replay_mpi_complete_op(replay, receive);
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_request(EVENT, uint64_t request)
{
    store_request(context, request, replay_mpi_begin_op(context));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_irecv(EVENT, uint32_t rank, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
                                  uint64_t request)
{
    replay_mpi_complete_op(
        context, message_op(context, end_request(context, request), OP_RECEIVE, rank, comm, tag, bytes));
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    take_request(context, request);
    return OTF2_CALLBACK_SUCCESS;
}

static enum op_role rooted_role(struct replay *replay, uint32_t comm, uint32_t root, enum op_role as_root,
                                enum op_role otherwise)
{
    if (root == OTF2_COLLECTIVE_ROOT_THIS_GROUP)
        return OP_BYSTANDER;
    bool is_root = root == OTF2_COLLECTIVE_ROOT_SELF || partner_of(replay, comm, root) == own_process(replay);
    return is_root ? as_root : otherwise;
}

static void collective(struct replay *replay, struct mpi_op op, OTF2_CollectiveOp operation,
                       OTF2_CommRef comm, uint32_t root, uint64_t sent, uint64_t received)
{
    replay->probe.kind = PATH_PROGRAM;
    count_bytes(replay, METRIC_SENT, sent);
    count_bytes(replay, METRIC_RECEIVED, received);
    uint32_t number = regul_map_get(&replay->defs->comm_numbers, REGUL_KEY(comm));
    if (!number || replay->defs->comms.at[number - 1].present < 2)
        return;
    op.comm = number - 1;
    op.partner = 0;
    switch (operation) {
    case OTF2_COLLECTIVE_OP_BARRIER:
        op.role = OP_BARRIER;
        break;
    case OTF2_COLLECTIVE_OP_ALLGATHER ... OTF2_COLLECTIVE_OP_ALLREDUCE:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER:
    case OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK:
        op.role = OP_ALL_TO_ALL;
        break;
    case OTF2_COLLECTIVE_OP_SCAN:
    case OTF2_COLLECTIVE_OP_EXSCAN:
        op.role = OP_SCAN;
        break;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        op.role = rooted_role(replay, op.comm, root, OP_REDUCE_ROOT, OP_REDUCE_SENDER);
        break;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        op.role = rooted_role(replay, op.comm, root, OP_BROADCAST_ROOT, OP_BROADCAST_RECEIVER);
        break;
    default:
        return;
    }
    replay_mpi_complete_op(replay, op);
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root,
                                       uint64_t sent, uint64_t received)
{
    collective(context, replay_mpi_begin_op(context), operation, comm, root, sent, received);
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_collective_complete(EVENT, OTF2_CollectiveOp operation, OTF2_CommRef comm,
                                                uint32_t root, uint64_t sent, uint64_t received,
                                                uint64_t request)
{
    collective(context, end_request(context, request), operation, comm, root, sent, received);
    return OTF2_CALLBACK_SUCCESS;
}

/* MPI_Finalize counts as a barrier. Otherwise the critical path could end on a rank that only waited
 * there. */
void replay_mpi_finalize(struct replay *replay)
{
    struct mpi_op op = replay_mpi_begin_op(replay);
    op.role = OP_BARRIER;
    op.partner = 0;
    if (replay->defs->comms.at->present > 1)
        replay_mpi_complete_op(replay, op);
}

void replay_mpi_set_callbacks(OTF2_EvtReaderCallbacks *callbacks)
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
