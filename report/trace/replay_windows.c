/* Turns the synchronisation of one-sided communication into operations. A window counts as a communicator of
 * its own. Its fences are collectives, and each post or complete is a message to every rank of its group. */
#include <string.h>

#include "libregul/base/util.h"
#include "report/trace/replay.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the callbacks' parameters are OTF2's */

/* Returns false for a window that the trace does not define, or that has one rank. */
static bool begin_window_op(const struct replay *replay, OTF2_RmaWinRef window, enum op_role role,
                            struct mpi_op *op)
{
    uint32_t number = regul_map_get(&replay->defs->window_numbers, REGUL_KEY(window));
    *op = replay_mpi_begin_op(replay);
    op->comm = number - 1;
    op->role = role;
    op->partner = 0;
    return number && replay->defs->comms.at[op->comm].present > 1;
}

static OTF2_CallbackCode on_collective(EVENT, OTF2_CollectiveOp operation, OTF2_RmaSyncLevel level,
                                       OTF2_RmaWinRef window, uint32_t root, uint64_t sent, uint64_t received)
{
    struct mpi_op op;
    if (begin_window_op(context, window, OP_FENCE, &op))
        replay_mpi_complete_op(context, op);
    return OTF2_CALLBACK_SUCCESS;
}

/* An MPI may wait for the post either in MPI_Win_start or in MPI_Win_complete, so a post is sent to both. */
static OTF2_CallbackCode on_group_sync(EVENT, OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
                                       OTF2_GroupRef group)
{
    static const struct {
        const char *call;
        enum op_role role;
        enum window_tag tag;
    } messages[] = {
        {"MPI_Win_post", OP_SEND, TAG_POST_TO_START},
        {"MPI_Win_start", OP_RECEIVE, TAG_POST_TO_START},
        {"MPI_Win_post", OP_SEND, TAG_POST_TO_COMPLETE},
        {"MPI_Win_complete", OP_RECEIVE, TAG_POST_TO_COMPLETE},
        {"MPI_Win_complete", OP_SEND, TAG_COMPLETE},
        {"MPI_Win_wait", OP_RECEIVE, TAG_COMPLETE},
        {"MPI_Win_test", OP_RECEIVE, TAG_COMPLETE},
    };
    struct replay *replay = context;
    const char *call = cube_site_of(replay->cube, LIST_LAST(replay->stack)->node)->name;
    uint32_t number = regul_map_get(&replay->defs->group_numbers, REGUL_KEY(group));
    for (size_t i = 0; i < REGUL_COUNT(messages) && number; i++) {
        const struct comm *members = &replay->defs->comms.at[number - 1];
        struct mpi_op op;
        if (strcmp(call, messages[i].call) != 0 || !begin_window_op(replay, window, messages[i].role, &op))
            continue;
        op.tag = messages[i].tag;
        for (size_t member = 0; member < members->threads.count; member++) {
            op.partner = replay_mpi_process_at(replay, members, member);
            replay_mpi_complete_op(replay, op);
        }
    }
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_lock(EVENT, OTF2_RmaWinRef window, uint32_t target, uint64_t lock,
                                 OTF2_LockType type)
{
    struct replay *replay = context;
    struct mpi_op op;
    if (!begin_window_op(replay, window, OP_LOCKING, &op))
        return OTF2_CALLBACK_SUCCESS;
    op.partner = MIN(target, ALL_TARGETS);
    op.tag = type == OTF2_LOCK_EXCLUSIVE;
    heap_map_set(&replay->exclusive_locks, REGUL_KEY(op.comm, op.partner), op.tag);
    replay_mpi_complete_op(replay, op);
    return OTF2_CALLBACK_SUCCESS;
}

/* An MPI may put off taking the lock until the unlock call, which then waits too. */
static OTF2_CallbackCode on_unlock(EVENT, OTF2_RmaWinRef window, uint32_t target, uint64_t lock)
{
    struct replay *replay = context;
    struct mpi_op op;
    if (!begin_window_op(replay, window, OP_UNLOCK, &op))
        return OTF2_CALLBACK_SUCCESS;
    op.partner = MIN(target, ALL_TARGETS);
    op.tag = regul_map_get(&replay->exclusive_locks, REGUL_KEY(op.comm, op.partner));
    replay_mpi_complete_op(replay, op);
    op.role = OP_LOCKING;
    replay_mpi_complete_op(replay, op);
    return OTF2_CALLBACK_SUCCESS;
}

void replay_windows_set_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(callbacks, on_collective);
    OTF2_EvtReaderCallbacks_SetRmaGroupSyncCallback(callbacks, on_group_sync);
    OTF2_EvtReaderCallbacks_SetRmaRequestLockCallback(callbacks, on_lock);
    OTF2_EvtReaderCallbacks_SetRmaReleaseLockCallback(callbacks, on_unlock);
}
