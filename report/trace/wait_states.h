/* Finds wait states, in Scalasca's sense: time in which one thread waits for another. The replay of each
 * thread writes barrier arrivals and MPI operations. Sorting them brings together those that belong to one
 * barrier, message or collective, which yields the wait states. Those are sorted again, latest first, and
 * walked to find the critical path. The first field of each record is its sort key. */
#pragma once

#include "report/trace/scratch.h"
#include "report/trace/sorter.h"
#include "report/trace/trace_defs.h"

struct barrier_arrival {
    int64_t barrier;  /* together with team, it identifies one instance of a barrier */
    int64_t from_ns;  /* the entry, plus the time of the tasks that it ran there */
    int64_t ready_ns; /* the entry, or the end of the last of those tasks */
    int64_t leave_ns;
    uint32_t thread, node, team;
    bool folded;
};

enum op_role {
    OP_SEND,
    OP_RECEIVE,
    OP_BARRIER,
    OP_ALL_TO_ALL,
    OP_REDUCE_ROOT,
    OP_REDUCE_SENDER,
    OP_BROADCAST_ROOT,
    OP_BROADCAST_RECEIVER,
    OP_BYSTANDER, /* in the root's group of an intercommunicator */
};

/* One rank's side of a message or of a collective operation. */
struct mpi_op {
    int64_t began_ns;           /* the entry of the call that starts it */
    int64_t enter_ns, leave_ns; /* the call that completes it, and may wait */
    uint32_t thread, node;
    uint32_t comm, partner, tag; /* the partner is a process */
    enum op_role role;
};

/* From enter_ns on, the thread waited for the thread named by cause. */
struct wait_state {
    int64_t minus_until_ns; /* the end of the wait, negated so that the latest sorts first */
    int64_t enter_ns;
    uint32_t thread, node, cause;
    enum metric metric; /* METRIC_COUNT if the cube has the time under the right metric already */
};

/* What replaying a thread leaves for the critical path. */
struct replayed_thread {
    struct extent track;
    int64_t began_ns, ended_ns;
    uint32_t master;
    uint32_t analyser; /* the one that replayed it, and whose node numbers its records use */
};

/* Moves the waiting at OpenMP barriers to METRIC_IMBALANCE in the cube, and adds it to waits. */
void find_barrier_waits(struct cube *cube, struct sorter *arrivals, struct sorter *waits);

/* Matches MPI operations, and adds their waiting to waits. Returns the number that have no partner. */
int64_t find_mpi_waits(const struct trace_defs *defs, struct sorter *mpi_ops, struct sorter *waits);

/* Moves the waiting in MPI to its metrics, and finds the critical path. nodes[analyser][node] maps an
 * analyser's node numbers to the cube's. */
void walk_waits_backwards(struct cube *cube, const struct replayed_thread *replayed, uint32_t *const *nodes,
                          struct sorter *waits);
