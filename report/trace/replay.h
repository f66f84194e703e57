/* Replays a trace one thread at a time. It charges the time to call paths, and writes the thread's track,
 * barrier arrivals and MPI operations. replay.c has the call stack and OpenMP, and the other replay files
 * have MPI. */
#pragma once

#include "report/trace/replay_totals.h"
#include "report/trace/track.h"
#include "report/trace/wait_states.h"

/* The parameters with which every callback for an event begins. */
#define EVENT                                                                                                \
    OTF2_LocationRef location, OTF2_TimeStamp tick, uint64_t position, void *context,                        \
        OTF2_AttributeList *attributes

struct frame {
    OTF2_RegionRef region;
    uint32_t node;
    enum path_kind kind;
    enum metric metric;
    int64_t enter_ns;
    int64_t inner_ns, ready_ns; /* the time of the frames within it, and the end of the last */
};

struct team_call {
    int64_t next_barrier;
    uint32_t number;
    bool folded;
};

struct replay {
    const struct trace_defs *defs;
    const struct analysers *analysers;
    struct cube *cube;
    struct replayed_thread *replayed; /* one for each of the cube's threads */
    struct sorter *arrivals, *mpi_ops, *waits;
    struct replay_totals totals;

    /* The other fields are private to those files. */
    OTF2_EvtReaderCallbacks *callbacks;
    struct regul_map children; /* the child node plus one, by node and OTF2 region */
    uint32_t root, flush_site;
    int64_t slice_ns;

    uint32_t thread;
    bool begun;
    int64_t now_ns;     /* of the latest event */
    int64_t charged_ns; /* the time up to here has been charged to a path */
    size_t slice;
    int64_t work_ns[REPLAY_SLICES];
    LIST(struct frame) stack; /* the first frame is never left */
    LIST(struct team_call) teams;
    bool forking, fork_folded; /* between a fork and its team's begin */
    bool starting;             /* between a fork and its region's entry */
    uint32_t left_region;
    int64_t steps, track_offset;
    struct track_writer writer;
    struct track masters_track;
    uint32_t tracked_master;
    int64_t last_fork; /* the position on that track of the fork that was last followed */

    LIST(struct mpi_op) held;    /* completed operations, kept until their call returns */
    LIST(struct mpi_op) pending; /* open requests; free entries are linked through their tags */
    uint32_t free_list;
    struct frame probe;               /* if its kind is PATH_MPI, the last operation was this MPI_Probe */
    struct regul_map requests;        /* the index in pending plus one, by request */
    struct regul_map sides;           /* the group, 1 or 2, by intercommunicator and process */
    struct regul_map exclusive_locks; /* by window and target */
};

/* The caller must set the fields before totals, and zero the rest. */
void replay_open(struct replay *replay);
void replay_close(struct replay *replay);

/* A master must be replayed before its workers. On failure it prints a message and returns false. */
bool replay_thread(struct replay *replay, struct archive *archive, uint32_t thread);

void replay_mpi_set_callbacks(OTF2_EvtReaderCallbacks *callbacks);
void replay_mpi_finalize(struct replay *replay);
void replay_mpi_return(struct replay *replay);
void replay_mpi_end_thread(struct replay *replay);

/* Returns an operation that begins in the current call, and has no completing call yet. */
struct mpi_op replay_mpi_begin_op(const struct replay *replay);
void replay_mpi_complete_op(struct replay *replay, struct mpi_op op);
uint32_t replay_mpi_process_at(const struct replay *replay, const struct comm *comm, uint64_t rank);

void replay_windows_set_callbacks(OTF2_EvtReaderCallbacks *callbacks);
