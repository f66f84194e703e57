/* A call that needs a window's lock has waited if another thread began to release a conflicting lock during
 * it. The operations arrive in the order of time: a release at the entry of its call, and the other at the
 * return. */
#include <stdlib.h>

#include "report/trace/wait_states.h"

static void note_release(struct window_locks *locks, const struct mpi_op *op, uint32_t target)
{
    struct regul_map_key key = {op->comm, target, op->tag};
    uint64_t place = regul_map_get(&locks->places, key);
    if (place) {
        locks->releases.at[place - 1] = *op;
        return;
    }
    *LIST_APPEND(locks->releases) = *op;
    heap_map_set(&locks->places, key, locks->releases.count);
}

static const struct mpi_op *later_release(const struct window_locks *locks, const struct mpi_op *op,
                                          uint32_t target, bool exclusive, const struct mpi_op *latest)
{
    uint64_t place = regul_map_get(&locks->places, (struct regul_map_key){op->comm, target, exclusive});
    const struct mpi_op *release = place ? &locks->releases.at[place - 1] : NULL;
    return release && release->thread != op->thread && (!latest || release->began_ns > latest->began_ns)
               ? release
               : latest;
}

const struct mpi_op *window_locks_follow(struct window_locks *locks, const struct mpi_op *op)
{
    bool exclusive = op->tag;
    if (op->role == OP_UNLOCK) {
        note_release(locks, op, op->partner);
        if (exclusive) /* it also holds up MPI_Win_lock_all */
            note_release(locks, op, ALL_TARGETS);
        return NULL;
    }
    const struct mpi_op *latest = later_release(locks, op, op->partner, true, NULL);
    if (exclusive)
        latest = later_release(locks, op, ALL_TARGETS, false,
                               later_release(locks, op, op->partner, false, latest));
    return latest;
}

void window_locks_free(struct window_locks *locks)
{
    free(locks->releases.at);
    regul_map_free(&locks->places);
}
