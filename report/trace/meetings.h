/* The records in which threads meet. Replaying each thread alone writes them. Sorting brings those of one
 * meeting together, which gives the waits, and those are sorted again to be followed backwards in time. */
#ifndef REGUL_REPORT_TRACE_MEETINGS_H
#define REGUL_REPORT_TRACE_MEETINGS_H

#include "report/trace/scratch.h"
#include "report/trace/sorter.h"
#include "report/trace/trace_defs.h"

/* A thread at an OpenMP barrier. */
struct arrival {
    int64_t barrier;  /* with team, it names one passing of one barrier */
    int64_t from_ns;  /* the entry, plus the time of the tasks that it ran there */
    int64_t ready_ns; /* the entry, or the end of the last of those tasks */
    int64_t leave_ns;
    uint32_t thread, node, team;
    bool folded;
};

enum part {
    PART_SEND,
    PART_RECEIVE,
    PART_BARRIER,
    PART_ALL_TO_ALL,
    PART_REDUCE_ROOT,
    PART_REDUCE_SENDER,
    PART_BROADCAST_ROOT,
    PART_BROADCAST_RECEIVER,
    PART_BYSTANDER, /* in the root's group of an intercommunicator */
};

/* A rank's part in a message or in a collective operation. */
struct exchange {
    int64_t began_ns;           /* the entry of the call that starts it */
    int64_t enter_ns, leave_ns; /* the call that completes it, and may wait */
    uint32_t thread, node;
    uint32_t comm, partner, tag; /* the partner is a process */
    enum part part;
};

/* A thread could not go on until another had come. */
struct delay {
    int64_t minus_until_ns; /* so that the latest comes first */
    int64_t enter_ns;
    uint32_t thread, node, cause;
    enum metric metric; /* METRIC_COUNT if the time has been classed already */
};

/* What replaying a thread leaves for the critical path. */
struct lane {
    struct extent track;
    int64_t began_ns, ended_ns;
    uint32_t master;
    uint32_t peer; /* its records number the nodes as this peer does */
};

/* Classes the waits at barriers in the cube, and passes them on as delays. */
void meet_at_barriers(struct cube *cube, struct sorter *arrivals, struct sorter *delays);

/* Returns the number of exchanges that lack a partner. */
int64_t meet_in_mpi(const struct trace_defs *defs, struct sorter *exchanges, struct sorter *delays);

/* Classes the waits in MPI, and finds the critical path. nodes[peer][node] is the cube's number for a node.
 */
void follow_delays(struct cube *cube, const struct lane *lanes, uint32_t *const *nodes,
                   struct sorter *delays);

#endif
