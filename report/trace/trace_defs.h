/* A trace's global definitions, in the terms of a cube: its processes and threads, the ranks in order, and a
 * site for each of its regions. */
#pragma once

#include "report/run/cube.h"
#include "report/trace/archive.h"

#define TRACE_LONGEST_NS 1e16 /* 115 days. A later time counts as damage */

struct comm {
    LIST(uint32_t) threads; /* by rank; an intercommunicator's second group follows its first */
    uint32_t first_group;   /* the size of an intercommunicator's first group, or 0 */
    uint32_t present;       /* the members that the trace has */
    bool mpi;
    bool is_window;           /* it shares the list of threads with its communicator */
    const struct comm *ranks; /* the communicator whose ranks its events use, usually itself */
};

struct trace_location {
    OTF2_LocationRef id;
    uint64_t events;
    bool left_out; /* its file cannot be read */
};

struct trace_defs {
    struct cube *cube;
    LIST(struct trace_location) locations; /* one for each of the cube's threads */
    /* The first is added by regul, and has all ranks. Windows and their groups follow the communicators. */
    LIST(struct comm) comms;
    /* Indexes plus one, by OTF2 reference. */
    struct regul_map sites, comm_numbers, window_numbers, group_numbers;
    size_t left_out, streams; /* the threads whose files cannot be read, and the GPU streams */
    uint64_t first_tick;
    double tick_ns;
    int64_t length_ns;
    OTF2_AttributeRef folded; /* the attribute that marks the fork of a folded call */
};

/* Fills an empty cube. Unless it is quiet, it names the threads' files that cannot be read. Call
 * trace_defs_free even if this fails. */
bool trace_defs_read(struct trace_defs *defs, struct archive *archive, struct cube *cube, bool quiet);
void trace_defs_free(struct trace_defs *defs);
