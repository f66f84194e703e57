/* The collective calls. Their bytes are those of the rank's own buffers, or none for one that is in place.
 * Many arguments mean something only at the root, and may be anything elsewhere. */
#include "ompt_tool/mpi/requests.h"

#define NO_ROOT (-1)
#define ROOT_IN_OWN_GROUP (-3) /* as OTF2 spells them */

struct part {
    int rank, size, peers; /* the peers are the other group of an intercommunicator, and otherwise all */
    bool inter;
    bool root, leaf; /* the root of one group is a leaf too */
};

static struct part part_in(MPI_Comm comm, int root)
{
    struct part part;
    int inter;
    PMPI_Comm_rank(comm, &part.rank);
    PMPI_Comm_size(comm, &part.size);
    PMPI_Comm_test_inter(comm, &inter);
    part.peers = part.size;
    if (inter)
        PMPI_Comm_remote_size(comm, &part.peers);
    part.inter = inter;
    part.root = root == (inter ? MPI_ROOT : part.rank);
    part.leaf = root >= 0;
    return part;
}

static struct operation operation_of(enum live_operation kind, enum live_role role, MPI_Comm comm, int root,
                                     int64_t sent_bytes, int64_t received_bytes)
{
    struct place place = communicator_place(comm);
    int peer = role != ROLE_ONE_TO_ALL && role != ROLE_ALL_TO_ONE ? NO_ROOT
               : root == MPI_ROOT                                 ? place.own
               : root < 0                                         ? ROOT_IN_OWN_GROUP
                                                                  : place.first_peer + root;
    return (struct operation){
        EVENT_COLLECTIVE_REQUEST, place, {peer, kind, sent_bytes, received_bytes, 0}, false};
}

static void finish(struct mpi_call *call, struct operation operation)
{
    call->sent_bytes = operation.message.sent_bytes;
    call->received_bytes = operation.message.received_bytes;
    if (operation.place.communicator) {
        recorder->event(EVENT_COLLECTIVE_BEGIN, operation.place.communicator, &operation.message, true);
        recorder->event(EVENT_COLLECTIVE_END, operation.place.communicator, &operation.message, false);
    }
}

#define DESCRIBE(kind, role, root, sent, received)                                                           \
    __extension__({                                                                                          \
        __attribute__((unused)) struct part part = part_in(comm, root);                                      \
        operation_of(OPERATION_##kind, role, comm, root, sent, received);                                    \
    })

#define PAIR(blocking, immediate, role, parameters, arguments, operation)                                    \
    WRAP(blocking, role, parameters, arguments, finish(&call, operation))                                    \
    WRAP(immediate, role, (UNWRAPPED parameters, MPI_Request * request), (UNWRAPPED arguments, request),     \
         request_start(&call, request, operation))

#define ROOTED(blocking, immediate, kind, role, parameters, arguments, sent, received)                       \
    PAIR(blocking, immediate, role, (UNWRAPPED parameters, int root, MPI_Comm comm),                         \
         (UNWRAPPED arguments, root, comm), DESCRIBE(kind, role, root, sent, received))

#define EQUAL(blocking, immediate, kind, role, parameters, arguments, sent, received)                        \
    PAIR(blocking, immediate, role, (UNWRAPPED parameters, MPI_Comm comm), (UNWRAPPED arguments, comm),      \
         DESCRIBE(kind, role, 0, sent, received))

/* Every member must count a new communicator, whether or not the call is recorded. */
#define COPIER(name, parameters, arguments)                                                                  \
    DECLARE_NEXT(name)                                                                                       \
    static int wrap_##name(UNWRAPPED parameters, MPI_Comm *copy, MPI_Request *request)                       \
    {                                                                                                        \
        struct mpi_call call = ENTER(name, ROLE_COLLECTIVE);                                                 \
        int result = NEXT(name)(UNWRAPPED arguments, copy, request);                                         \
        if (result == MPI_SUCCESS) {                                                                         \
            communicator_copied(*copy, comm);                                                                \
            request_start_untraced(&call, request);                                                          \
        }                                                                                                    \
        return leave(&call, result);                                                                         \
    }                                                                                                        \
    REGISTER(name)

COPIER(Comm_idup, (MPI_Comm comm), (comm))
COPIER(Comm_idup_with_info, (MPI_Comm comm, MPI_Info info), (comm, info))

/* A buffer is "out" or "in", and its other parameters are named after it. */
#define ONE(buffer, Count) Count buffer##_count, MPI_Datatype buffer##_type
#define EACH(buffer, Count, Offset) const Count *buffer##_counts, const Offset *buffer##_offsets
#define ONE_PASSED(buffer) buffer, buffer##_count, buffer##_type
#define EACH_PASSED(buffer) buffer, buffer##_counts, buffer##_offsets, buffer##_type
#define BYTES(buffer, when, times)                                                                           \
    ((when) && (buffer) != MPI_IN_PLACE ? bytes_of(buffer##_count, buffer##_type) * (times) : 0)
#define SUM(when, counts, length, type)                                                                      \
    __extension__({                                                                                          \
        int64_t sum = 0;                                                                                     \
        for (int i = 0; (when) && i < (length); i++)                                                         \
            sum += bytes_of((counts)[i], type);                                                              \
        sum;                                                                                                 \
    })
#define ALL_BYTES(buffer, when, type)                                                                        \
    SUM((when) && (buffer) != MPI_IN_PLACE, buffer##_counts, part.peers, type)

#define REDUCTION(Count) (const void *out, void *in, Count count, MPI_Datatype type, MPI_Op op)
#define REDUCED (out, in, count, type, op)
#define ONE_FOR_ONE(Count) (const void *out, ONE(out, Count), void *in, ONE(in, Count))
#define ONE_FOR_EACH(Count, Offset)                                                                          \
    (const void *out, ONE(out, Count), void *in, EACH(in, Count, Offset), MPI_Datatype in_type)

// clang-format off
#define COLLECTIVES(s, Count, Offset) \
    ROOTED(Bcast##s, Ibcast##s, BCAST, ROLE_ONE_TO_ALL, (void *data, ONE(data, Count)), (ONE_PASSED(data)), \
           BYTES(data, part.root, 1), BYTES(data, part.leaf && !part.root, 1)) \
    ROOTED(Scatter##s, Iscatter##s, SCATTER, ROLE_ONE_TO_ALL, ONE_FOR_ONE(Count), \
           (ONE_PASSED(out), ONE_PASSED(in)), BYTES(out, part.root, part.peers), BYTES(in, part.leaf, 1)) \
    ROOTED(Scatterv##s, Iscatterv##s, SCATTERV, ROLE_ONE_TO_ALL, \
           (const void *out, EACH(out, Count, Offset), MPI_Datatype out_type, void *in, ONE(in, Count)), \
           (EACH_PASSED(out), ONE_PASSED(in)), ALL_BYTES(out, part.root, out_type), BYTES(in, part.leaf, 1)) \
    ROOTED(Gather##s, Igather##s, GATHER, ROLE_ALL_TO_ONE, ONE_FOR_ONE(Count), \
           (ONE_PASSED(out), ONE_PASSED(in)), BYTES(out, part.leaf, 1), BYTES(in, part.root, part.peers)) \
    ROOTED(Gatherv##s, Igatherv##s, GATHERV, ROLE_ALL_TO_ONE, ONE_FOR_EACH(Count, Offset), \
           (ONE_PASSED(out), EACH_PASSED(in)), BYTES(out, part.leaf, 1), ALL_BYTES(in, part.root, in_type)) \
    ROOTED(Reduce##s, Ireduce##s, REDUCE, ROLE_ALL_TO_ONE, REDUCTION(Count), REDUCED, \
           bytes_of(part.leaf ? count : 0, type), bytes_of(part.root ? count : 0, type)) \
    EQUAL(Allreduce##s, Iallreduce##s, ALLREDUCE, ROLE_ALL_TO_ALL, REDUCTION(Count), REDUCED, \
          bytes_of(count, type), bytes_of(count, type)) \
    EQUAL(Scan##s, Iscan##s, SCAN, ROLE_COLLECTIVE, REDUCTION(Count), REDUCED, \
          bytes_of(count, type), bytes_of(count, type)) \
    EQUAL(Exscan##s, Iexscan##s, EXSCAN, ROLE_COLLECTIVE, REDUCTION(Count), REDUCED, \
          bytes_of(count, type), bytes_of(part.rank ? count : 0, type)) \
    EQUAL(Reduce_scatter_block##s, Ireduce_scatter_block##s, REDUCE_SCATTER_BLOCK, ROLE_ALL_TO_ALL, \
          REDUCTION(Count), REDUCED, bytes_of(count, type) * part.size, bytes_of(count, type)) \
    EQUAL(Reduce_scatter##s, Ireduce_scatter##s, REDUCE_SCATTER, ROLE_ALL_TO_ALL, REDUCTION(const Count *), \
          REDUCED, SUM(true, count, part.size, type), bytes_of(count[part.rank], type)) \
    EQUAL(Allgather##s, Iallgather##s, ALLGATHER, ROLE_ALL_TO_ALL, ONE_FOR_ONE(Count), \
          (ONE_PASSED(out), ONE_PASSED(in)), BYTES(out, true, 1), BYTES(in, true, part.peers)) \
    EQUAL(Allgatherv##s, Iallgatherv##s, ALLGATHERV, ROLE_ALL_TO_ALL, ONE_FOR_EACH(Count, Offset), \
          (ONE_PASSED(out), EACH_PASSED(in)), BYTES(out, true, 1), ALL_BYTES(in, true, in_type)) \
    EQUAL(Alltoall##s, Ialltoall##s, ALLTOALL, ROLE_ALL_TO_ALL, ONE_FOR_ONE(Count), \
          (ONE_PASSED(out), ONE_PASSED(in)), BYTES(out, true, part.peers), BYTES(in, true, part.peers)) \
    EQUAL(Alltoallv##s, Ialltoallv##s, ALLTOALLV, ROLE_ALL_TO_ALL, \
          (const void *out, EACH(out, Count, Offset), MPI_Datatype out_type, \
           void *in, EACH(in, Count, Offset), MPI_Datatype in_type), \
          (EACH_PASSED(out), EACH_PASSED(in)), ALL_BYTES(out, true, out_type), ALL_BYTES(in, true, in_type)) \
    EQUAL(Alltoallw##s, Ialltoallw##s, ALLTOALLW, ROLE_ALL_TO_ALL, \
          (const void *out, EACH(out, Count, Offset), const MPI_Datatype *out_type, \
           void *in, EACH(in, Count, Offset), const MPI_Datatype *in_type), \
          (EACH_PASSED(out), EACH_PASSED(in)), ALL_BYTES(out, true, out_type[i]), ALL_BYTES(in, true, in_type[i]))

PAIR(Barrier, Ibarrier, ROLE_BARRIER, (MPI_Comm comm), (comm), DESCRIBE(BARRIER, ROLE_BARRIER, 0, 0, 0))
COLLECTIVES(, int, int)
#if MPI_VERSION >= 4
COLLECTIVES(_c, MPI_Count, MPI_Aint)
#endif
// clang-format on
