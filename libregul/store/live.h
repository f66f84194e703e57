/* The files that a process writes while it is recorded. They are mapped, so they survive its sudden death.
 * "live" is a header and then records, which refer to each other by their offsets, with 0 for none. Each
 * thread has call paths of its own. "events-N" holds thread N's events. Times are on CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>

#define LIVE_MAGIC "regullv"
#define LIVE_VERSION 1
#define LIVE_UNIT 64 /* records begin at multiples of this */
#define LIVE_MAX_BYTES ((size_t)256 << 20)
#define LIVE_MAX_DEPTH 1024
#define LIVE_COUNTERS 8
#define LIVE_CURVE_POINTS 32
#define LIVE_DIMENSIONS 16

typedef uint32_t live_ref;

enum live_type {
    LIVE_TEXT = 1,
    LIVE_NOTE,
    LIVE_OBJECT,
    LIVE_THREAD,
    LIVE_NODE,
    LIVE_REGION,
    LIVE_RUN,
    LIVE_DECISION,
    LIVE_STEP,
    LIVE_COMMUNICATOR,
    LIVE_TOPOLOGY,
    LIVE_RMA_WINDOW,
    LIVE_GROUP,
    LIVE_TRACK, /* this and the next two are in live_timeline.h */
    LIVE_SPAN,
    LIVE_CPUS,
    LIVE_TYPE_COUNT
};

struct live_head {
    uint32_t type; /* 0 until the rest is there */
    uint32_t size;
};

/* The difference between rank 0's clock and this process's. */
struct live_clock {
    int64_t at_ns, offset_ns, error_ns;
};

struct live_process {
    _Alignas(LIVE_UNIT) char magic[8];
    uint32_t version;
    int32_t pid, parent_pid, rank, ranks, cpus, usable_cores;
    uint8_t complete, traced, mpi, clock_count;
    live_ref command, counters; /* texts that hold several zero-terminated strings */
    uint64_t world;             /* tells the MPI jobs of one run apart */
    int64_t began_ns, ended_ns;
    int64_t epoch_ns; /* the time since 1970 at which the clock read 0: rank 0's, if there are clocks */
    struct live_clock clocks[2];
    char host[72];
};

/* For LIVE_TEXT and LIVE_NOTE. */
struct live_text {
    struct live_head head;
    uint32_t length;
    char text[];
};

struct live_object {
    struct live_head head;
    int64_t size, changed_ns;
    char path[];
};

struct live_address {
    live_ref object;
    uint32_t offset; /* as the object's symbols give it */
};

struct live_thread {
    struct live_head head;
    uint32_t index, master, number;
    int32_t tid;
    live_ref open;  /* the node that is running since since_ns, or 0 */
    live_ref track; /* a master's. Private to the writer */
    int64_t since_ns;
    int64_t released_ns; /* when an idle worker's last call ended. The master writes it */
};

// clang-format off
#define LIVE_KINDS(X) \
    X(PROGRAM, "program") X(FUNCTION, "function") X(PHASE, "phase") X(REGION, "region") X(BARRIER, "barrier") \
    X(IMPLICIT_BARRIER, "implicit_barrier") X(CRITICAL, "critical") X(LOCK, "lock") X(ORDERED, "ordered") \
    X(TASK, "task") X(MPI, "mpi") X(FLUSH, "flush") X(TASK_WAIT, "task_wait")
// clang-format on
#define LIVE_KIND_CONSTANT(name, text) KIND_##name,
enum live_kind {
    LIVE_KINDS(LIVE_KIND_CONSTANT) KIND_COUNT
};

/* How the trace classes an MPI call. */
enum live_role {
    ROLE_OTHER,
    ROLE_POINT_TO_POINT,
    ROLE_BARRIER,
    ROLE_ONE_TO_ALL,
    ROLE_ALL_TO_ONE,
    ROLE_ALL_TO_ALL,
    ROLE_COLLECTIVE,
    ROLE_ONE_SIDED,
    ROLE_FILE,
    ROLE_COUNT
};

/* One step of a call path, on one thread. */
struct live_node {
    struct live_head head;
    live_ref parent; /* for a worker's region node, a node of the master's */
    live_ref name, region;
    uint32_t thread, depth;
    uint8_t kind, role;
    uint8_t instrumented; /* the function reported its own entry, and was not found by unwinding */
    struct live_address code, site;
    int64_t sampled_at_ns; /* private to the writer */
    live_ref span;         /* its latest. Private to the writer */

    /* Its thread writes these. taken_ns is the part of time_ns in which it waited for its turn on a core. */
    _Alignas(LIVE_UNIT) int64_t visits;
    int64_t time_ns, taken_ns, sampled_ns, cpu_ns, queued_ns, sent_bytes, received_bytes;
    int64_t counters[LIVE_COUNTERS];

    /* The master writes these, and they are not part of time_ns. */
    _Alignas(LIVE_UNIT) int64_t imbalance_ns;
    int64_t fork_ns, folded_ns;
};

struct live_choice {
    uint16_t cores;
    uint8_t way, reason;
};

struct live_region {
    struct live_head head;
    struct live_address code;
    uint16_t team, full_cores;
    struct live_choice choice;
    live_ref runs;
    uint32_t observations; /* private to the writer */
    struct live_point {
        uint16_t cores, predicted;
        float speedup;
    } curve[LIVE_CURVE_POINTS];
};

/* The totals of a region's calls with one number of cores and one way. */
struct live_run {
    struct live_head head;
    live_ref region, next;
    uint16_t cores, way;
    int64_t calls, time_ns, work_ns, imbalance_ns, lock_ns;
};

struct live_decision {
    struct live_head head;
    live_ref region;
    struct live_choice choice;
    int64_t at_ns;
};

/* One interval of the timeline of a team's cores. Only files of the first release have these. */
struct live_step {
    struct live_head head;
    uint32_t thread;
    int32_t claimed, jobs, waiting;
    int64_t at_ns, length_ns, core_ns;
};

/* For LIVE_COMMUNICATOR and LIVE_GROUP. */
struct live_communicator {
    struct live_head head;
    uint64_t identity; /* the same on all its ranks */
    uint32_t size;
    int32_t members[]; /* ranks in MPI_COMM_WORLD */
};

struct live_topology {
    struct live_head head;
    live_ref communicator;
    int32_t rank, count;
    int32_t dimensions[LIVE_DIMENSIONS], periodic[LIVE_DIMENSIONS], coordinates[LIVE_DIMENSIONS];
};

struct live_rma_window {
    struct live_head head;
    live_ref communicator;
    uint32_t number; /* among that communicator's windows, so the same on all its ranks */
};

/* An events file is a sequence of windows. The events of a window end at one of type 0. */
#define LIVE_WINDOW_BYTES ((size_t)256 << 10)

/* The subject of the first four is a node, and that of an MPI event a communicator. Functions found on the
 * stack have no events: the parents of the nodes imply them. */
enum live_event_type {
    EVENT_ENTER = 1,
    EVENT_LEAVE,
    EVENT_SHARE_END,
    EVENT_SHARE_BEGIN, /* this and those below have details */
    EVENT_FLUSH,
    EVENT_SEND,
    EVENT_ISEND,
    EVENT_ISEND_COMPLETE,
    EVENT_RECV,
    EVENT_IRECV_REQUEST,
    EVENT_IRECV,
    EVENT_CANCELLED,
    EVENT_COLLECTIVE_BEGIN,
    EVENT_COLLECTIVE_END,
    EVENT_COLLECTIVE_REQUEST,
    EVENT_COLLECTIVE_COMPLETE,
    EVENT_RMA_COLLECTIVE_BEGIN, /* the subject of this and those below is an MPI window */
    EVENT_RMA_COLLECTIVE_END,   /* the tag is the operation */
    EVENT_RMA_EPOCH_BEGIN,      /* of an epoch with a group. The request is that group's record */
    EVENT_RMA_EPOCH_END,
    EVENT_RMA_LOCK, /* the peer is -1 for all ranks, and the tag is 1 if the lock is shared */
    EVENT_RMA_UNLOCK,
    EVENT_TYPE_COUNT
};

struct live_event {
    int64_t at_ns;
    live_ref subject;
    uint32_t type;
};

/* In OTF2's order. */
enum live_operation {
    OPERATION_BARRIER,
    OPERATION_BCAST,
    OPERATION_GATHER,
    OPERATION_GATHERV,
    OPERATION_SCATTER,
    OPERATION_SCATTERV,
    OPERATION_ALLGATHER,
    OPERATION_ALLGATHERV,
    OPERATION_ALLTOALL,
    OPERATION_ALLTOALLV,
    OPERATION_ALLTOALLW,
    OPERATION_ALLREDUCE,
    OPERATION_REDUCE,
    OPERATION_REDUCE_SCATTER,
    OPERATION_SCAN,
    OPERATION_EXSCAN,
    OPERATION_REDUCE_SCATTER_BLOCK,
    OPERATION_CREATE_HANDLE,
    OPERATION_DESTROY_HANDLE,
};

union live_details {
    struct {
        int64_t forked_ns;
        uint32_t size, cores, folded, jobs;
    } share;
    int64_t flushed_ns;
    struct live_message {
        int32_t peer, tag; /* of a collective: its root or -1, and its operation */
        int64_t sent_bytes, received_bytes;
        uint64_t request;
    } message;
};

static inline uint32_t live_event_size(uint32_t type)
{
    return sizeof(struct live_event) + (type >= EVENT_SHARE_BEGIN ? sizeof(union live_details) : 0);
}
