/* Finds wait states, in Scalasca's sense: time in which one thread waits for another. The replay of each
 * thread writes barrier arrivals and MPI operations. Sorting them brings together those that belong to one
 * barrier, message or collective, which yields the wait states. Those are sorted again, latest first, and
 * walked to find the critical path, and delays.h takes them from there. The first field of each sorted record
 * is its key. */
#pragma once

#include "report/trace/replay_totals.h"
#include "report/trace/sorter.h"
#include "report/trace/spool.h"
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
    OP_SCAN,
    OP_FENCE,
    OP_BYSTANDER, /* in the root's group of an intercommunicator */
    OP_LOCKING,   /* a call that needs a window's lock. Its partner is the target's rank, and its tag says
                     "exclusive" */
    OP_UNLOCK,    /* likewise */
};

#define ALL_TARGETS (UINT32_MAX - 1)

/* The tags of the messages on a window. */
enum window_tag {
    TAG_POST_TO_START,
    TAG_POST_TO_COMPLETE,
    TAG_COMPLETE,
};

/* One rank's side of a message or of a collective operation. */
struct mpi_op {
    int64_t began_ns;           /* the entry of the call that starts it; for OP_LOCKING its return */
    int64_t enter_ns, leave_ns; /* the call that completes it, and may wait */
    uint32_t thread, node;
    uint32_t comm, partner, tag; /* the partner is a process */
    enum op_role role : 8;
    bool receives_several : 1; /* the call that completes it completes more than one receive */
};

enum wait_kind {
    WAIT_IN_MPI,
    WAIT_AT_BARRIER,
    WAIT_FOLDED,   /* at a barrier of a folded call */
    WAIT_FOR_FORK, /* a worker's. It counts as idle time, and not as a wait */
};

/* From enter_ns on, the thread waited for the thread named by cause. */
struct wait_state {
    int64_t minus_until_ns; /* the end of the wait, negated so that the latest sorts first */
    int64_t enter_ns;
    uint32_t thread, node, cause;
    uint32_t group; /* the communicator or team plus one, if all its members wait for the last, or else 0 */
    enum wait_kind kind;
    enum metric metric; /* for WAIT_IN_MPI. The cube has the others under the right metric already */
    int64_t wrong_order_ns;
};

/* The same, with one wait for each call, and with the cube's node. */
struct resolved_wait {
    int64_t until_ns, length_ns;
    uint32_t thread, node, cause, group;
    enum wait_kind kind;
};

/* What replaying a thread leaves for the critical path. */
struct replayed_thread {
    struct extent track;
    int64_t began_ns, ended_ns;
    int64_t initialised_ns;    /* when its MPI_Init returned, or 0 */
    float work[REPLAY_SLICES]; /* the part of each slice of the run for which it worked */
    uint32_t master;
    uint32_t analyser; /* the one that replayed it, and whose node numbers its records use */
};

/* Moves the waiting at OpenMP barriers to METRIC_IMBALANCE in the cube, and adds it to waits. */
void find_barrier_waits(struct cube *cube, struct sorter *arrivals, struct sorter *waits);

/* Matches MPI operations, and adds their waiting to waits. Returns the number that have no partner. */
int64_t find_mpi_waits(const struct trace_defs *defs, struct sorter *mpi_ops, struct sorter *waits);

struct window_locks {
    LIST(struct mpi_op) releases; /* the last ones */
    struct regul_map places;      /* their indexes plus one, by window, target and exclusiveness */
};

/* Takes an OP_LOCKING or OP_UNLOCK. Returns the release that it may have waited for, or NULL. */
const struct mpi_op *window_locks_follow(struct window_locks *locks, const struct mpi_op *op);
void window_locks_free(struct window_locks *locks);

/* Moves the waiting in MPI to its metrics, finds the critical path, and writes the resolved waits, latest
 * first. nodes[analyser][node] maps an analyser's node numbers to the cube's. */
void walk_waits_backwards(struct cube *cube, const struct replayed_thread *replayed, uint32_t *const *nodes,
                          struct sorter *waits, struct spool *resolved);
