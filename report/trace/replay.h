/* Replays a trace one thread at a time. It charges each moment to a call path, keeps the thread's track, and
 * writes down where the thread meets others. replay.c has the stack and OpenMP, and replay_mpi.c has MPI. */
#ifndef REGUL_REPORT_TRACE_REPLAY_H
#define REGUL_REPORT_TRACE_REPLAY_H

#include "report/trace/meetings.h"
#include "report/trace/track.h"

#define REPLAY_SLICES 200

/* The parameters with which every callback for an event begins. */
#define EVENT                                                                                                \
    OTF2_LocationRef location, OTF2_TimeStamp tick, uint64_t position, void *context,                        \
        OTF2_AttributeList *attributes

/* What a peer has seen. Each figure adds up over the peers. */
struct replay_totals {
    int64_t events, misplaced_leaves, unmatched, strange_requests;
    int64_t work_ns[REPLAY_SLICES]; /* in each slice of the run */
};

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
    const struct peers *peers;
    struct cube *cube;
    struct lane *lanes; /* one for each of the cube's threads */
    struct sorter *arrivals, *exchanges, *delays;
    struct replay_totals totals;

    /* The rest is the replay's own. */
    OTF2_EvtReaderCallbacks *callbacks;
    struct regul_map children; /* by node and OTF2's region, plus one */
    uint32_t root, flush_site;
    int64_t slice_ns;

    uint32_t thread;
    bool begun;
    int64_t now_ns;     /* of the latest event */
    int64_t charged_ns; /* the time up to here has its path */
    size_t slice;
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

    LIST(struct exchange) held;    /* until their call returns */
    LIST(struct exchange) pending; /* requests, and spare places linked through their tags */
    uint32_t spare;
    struct frame
        probe; /* an MPI_Probe with no exchange since, if its kind is PATH_MPI; it ended at ready_ns */
    struct regul_map requests; /* places in pending, plus one */
    struct regul_map sides;    /* by intercommunicator and process: 1 or 2 */
};

/* The fields before the replay's own must be set, and the rest zero. */
void replay_open(struct replay *replay);
void replay_close(struct replay *replay);

/* A master must come before its workers. Returns false after a message. */
bool replay_thread(struct replay *replay, struct archive *archive, uint32_t thread);

void replay_mpi_listen(OTF2_EvtReaderCallbacks *callbacks);
void replay_mpi_finalize(struct replay *replay);
void replay_mpi_return(struct replay *replay);
void replay_mpi_end_thread(struct replay *replay);

#endif
