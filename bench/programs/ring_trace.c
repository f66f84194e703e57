/* Writes the trace of an imaginary hybrid solver: ring_trace FOLDER RANKS THREADS STEPS. In each step a rank
 * runs an uneven parallel region, exchanges with both neighbours, and joins an MPI_Allreduce. The work comes
 * in a few sizes, so many waits end at the same moment. */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define STEP_NS 1000000
#define CHUNK_BYTES (1 << 20)
#define WORLD 0 /* rank R's team is communicator R + 1 */

enum region {
    MAIN,
    SWEEP,
    BARRIER,
    IRECV,
    ISEND,
    WAITALL,
    ALLREDUCE,
    REGIONS
};

static uint32_t ranks, threads, steps;

static uint64_t work_ends(uint64_t rank, uint64_t thread, uint64_t step)
{
    uint64_t mixed = ((step * ranks + rank) * threads + thread + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return step * STEP_NS + 300000 + (mixed >> 60) * 20000;
}

static uint64_t team_ends(uint32_t rank, uint64_t step)
{
    uint64_t last = 0;
    for (uint32_t thread = 0; thread < threads; thread++)
        last = MAX(last, work_ends(rank, thread, step));
    return last + 1000;
}

static void write_region(OTF2_EvtWriter *out, uint32_t rank, uint32_t thread, uint64_t step)
{
    uint64_t begin = step * STEP_NS + 1000, end = team_ends(rank, step);
    if (thread == 0)
        OTF2_EvtWriter_ThreadFork(out, NULL, begin, OTF2_PARADIGM_OPENMP, threads);
    OTF2_EvtWriter_ThreadTeamBegin(out, NULL, begin + 1000, rank + 1);
    OTF2_EvtWriter_Enter(out, NULL, begin + 1100, SWEEP);
    OTF2_EvtWriter_Enter(out, NULL, work_ends(rank, thread, step), BARRIER);
    OTF2_EvtWriter_Leave(out, NULL, end - 300, BARRIER);
    OTF2_EvtWriter_Leave(out, NULL, end - 200, SWEEP);
    OTF2_EvtWriter_ThreadTeamEnd(out, NULL, end - 100, rank + 1);
    if (thread == 0)
        OTF2_EvtWriter_ThreadJoin(out, NULL, end, OTF2_PARADIGM_OPENMP);
}

static void write_exchange(OTF2_EvtWriter *out, uint32_t rank, uint64_t step)
{
    uint32_t sides[2] = {(rank + ranks - 1) % ranks, (rank + 1) % ranks};
    uint64_t now = team_ends(rank, step), request = 4 * step;
    uint64_t done = MAX(now, MAX(team_ends(sides[0], step), team_ends(sides[1], step))) + 9000;
    for (int side = 0; side < 2; side++) {
        OTF2_EvtWriter_Enter(out, NULL, now += 300, IRECV);
        OTF2_EvtWriter_MpiIrecvRequest(out, NULL, now += 300, request + side);
        OTF2_EvtWriter_Leave(out, NULL, now += 300, IRECV);
        OTF2_EvtWriter_Enter(out, NULL, now += 300, ISEND);
        OTF2_EvtWriter_MpiIsend(out, NULL, now += 300, sides[side], WORLD, side, 4096, request + 2 + side);
        OTF2_EvtWriter_Leave(out, NULL, now += 300, ISEND);
    }
    OTF2_EvtWriter_Enter(out, NULL, now + 300, WAITALL);
    for (int side = 0; side < 2; side++) {
        OTF2_EvtWriter_MpiIrecv(out, NULL, done, sides[side], WORLD, !side, 4096, request + side);
        OTF2_EvtWriter_MpiIsendComplete(out, NULL, done, request + 2 + side);
    }
    OTF2_EvtWriter_Leave(out, NULL, done + 300, WAITALL);
    OTF2_EvtWriter_Enter(out, NULL, done + 600, ALLREDUCE);
    OTF2_EvtWriter_MpiCollectiveBegin(out, NULL, done + 700);
    OTF2_EvtWriter_MpiCollectiveEnd(out, NULL, (step + 1) * STEP_NS - 100, OTF2_COLLECTIVE_OP_ALLREDUCE,
                                    WORLD, OTF2_COLLECTIVE_ROOT_NONE, 8, 8);
    OTF2_EvtWriter_Leave(out, NULL, (step + 1) * STEP_NS, ALLREDUCE);
}

static uint64_t write_thread(OTF2_Archive *archive, uint32_t rank, uint32_t thread)
{
    OTF2_EvtWriter *out = OTF2_Archive_GetEvtWriter(archive, rank * threads + thread);
    if (thread == 0)
        OTF2_EvtWriter_Enter(out, NULL, 0, MAIN);
    for (uint64_t step = 0; step < steps; step++) {
        write_region(out, rank, thread, step);
        if (thread == 0)
            write_exchange(out, rank, step);
    }
    if (thread == 0)
        OTF2_EvtWriter_Leave(out, NULL, (uint64_t)steps * STEP_NS, MAIN);
    uint64_t events = 0;
    OTF2_EvtWriter_GetNumberOfEvents(out, &events);
    OTF2_Archive_CloseEvtWriter(archive, out);
    return events;
}

static OTF2_StringRef string(OTF2_GlobalDefWriter *out, const char *text)
{
    static OTF2_StringRef count;
    OTF2_GlobalDefWriter_WriteString(out, count, text);
    return count++;
}

/* Defines a group whose members are first, first + stride and so on. */
static OTF2_GroupRef group(OTF2_GlobalDefWriter *out, OTF2_GroupType type, OTF2_Paradigm paradigm,
                           uint32_t size, uint64_t first, uint64_t stride)
{
    static OTF2_GroupRef count;
    uint64_t *members = calloc(size, sizeof *members);
    for (uint32_t i = 0; i < size; i++)
        members[i] = first + i * stride;
    OTF2_GlobalDefWriter_WriteGroup(out, count, 0, type, paradigm, 0, size, members);
    free(members);
    return count++;
}

static void write_definitions(OTF2_GlobalDefWriter *out, const uint64_t *events)
{
    static const char *const names[REGIONS] = {"main",      "sweep",       "implicit barrier", "MPI_Irecv",
                                               "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"};
    OTF2_GlobalDefWriter_WriteClockProperties(out, 1000000000, 0, (uint64_t)steps * STEP_NS, 0);
    string(out, "");
    for (int region = 0; region < REGIONS; region++) {
        OTF2_RegionRole role = region == SWEEP     ? OTF2_REGION_ROLE_PARALLEL
                               : region == BARRIER ? OTF2_REGION_ROLE_IMPLICIT_BARRIER
                                                   : OTF2_REGION_ROLE_FUNCTION;
        OTF2_Paradigm paradigm = region >= IRECV  ? OTF2_PARADIGM_MPI
                                 : region == MAIN ? OTF2_PARADIGM_USER
                                                  : OTF2_PARADIGM_OPENMP;
        OTF2_GlobalDefWriter_WriteRegion(out, region, string(out, names[region]), 0, 0, role, paradigm, 0, 0,
                                         0, 0);
    }
    OTF2_GlobalDefWriter_WriteSystemTreeNode(out, 0, string(out, "node"), 0, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t rank = 0; rank < ranks; rank++) {
        char name[32];
        snprintf(name, sizeof name, "rank %u", rank);
        OTF2_GlobalDefWriter_WriteLocationGroup(
            out, rank, string(out, name), OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_LOCATION_GROUP);
    }
    for (uint32_t i = 0; i < ranks * threads; i++)
        OTF2_GlobalDefWriter_WriteLocation(out, i, 0, OTF2_LOCATION_TYPE_CPU_THREAD, events[i], i / threads);
    group(out, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI, ranks, 0, threads);
    group(out, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_OPENMP, ranks * threads, 0, 1);
    for (uint32_t comm = 0; comm <= ranks; comm++) {
        OTF2_GroupRef members = comm == WORLD
                                    ? group(out, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_MPI, ranks, 0, 1)
                                    : group(out, OTF2_GROUP_TYPE_COMM_GROUP, OTF2_PARADIGM_OPENMP, threads,
                                            (comm - 1) * threads, 1);
        OTF2_GlobalDefWriter_WriteComm(out, comm, 0, members, OTF2_UNDEFINED_COMM, 0);
    }
}

static OTF2_FlushType before_flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                                   bool last)
{
    (void)data, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

int main(int argc, char **argv)
{
    if (argc != 5 || (ranks = atoi(argv[2])) < 1 || (threads = atoi(argv[3])) < 1 ||
        (steps = atoi(argv[4])) < 1) {
        fputs("usage: ring_trace FOLDER RANKS THREADS STEPS\n", stderr);
        return 2;
    }
    static const OTF2_FlushCallbacks flushing = {before_flush, NULL};
    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, CHUNK_BYTES,
                                              CHUNK_BYTES, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    if (OTF2_Archive_SetSerialCollectiveCallbacks(archive) != OTF2_SUCCESS)
        return 1;
    OTF2_Archive_OpenEvtFiles(archive);
    uint64_t *events = calloc((size_t)ranks * threads, sizeof *events);
    for (uint32_t i = 0; i < ranks * threads; i++)
        events[i] = write_thread(archive, i / threads, i % threads);
    OTF2_Archive_CloseEvtFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), events);
    free(events);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
