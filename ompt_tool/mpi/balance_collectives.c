/* The collective calls that block. Each stays what it is, because a non-blocking one may add in another
 * order, and matches no rank without regul. Before it, the rank waits for those on its node whose data it
 * needs. */
#include "libregul/ipc/rank_table.h"
#include "ompt_tool/mpi/balance.h"
#include "ompt_tool/mpi/members.h"

#define MIXING_FACTOR UINT64_C(0x9e3779b97f4a7c15) /* it is odd, so no two variants get the same kind */

/* Whose data a rank receives. */
enum pattern {
    FROM_ALL,
    FROM_LOWER_RANKS,
    FROM_ROOT,
    AT_ROOT, /* from all, but only the root */
    PAIRWISE /* from all, though the ranks' counts need not agree */
};

struct call {
    struct regul_collective collective;
    uint64_t number;
    bool timed_out;
    const struct members *members; /* NULL if the rank will not wait */
    enum pattern pattern;
    int root;
};

/* Only the main thread uses it, and only within one call. */
static short awaited[REGUL_MAX_NODE_RANKS];

/* Every rank counts every call, whether or not it then waits. The order in which several threads make their
 * calls differs between ranks. */
static struct call arrive(struct regul_call_rate *rate, MPI_Comm comm, enum pattern pattern, int root)
{
    struct call call = {.pattern = pattern, .root = root};
    if (!balancer)
        return call;
    const struct members *members = balance_is_main_thread() ? members_of(comm) : NULL;
    if (!members)
        balancer->stop_counting();
    if (!members || members->count == 0)
        return call;
    uint64_t variant = (uint64_t)pattern << 40 | (uint64_t)(uint32_t)root << 1;
    call.collective = (struct regul_collective){(members->key ^ variant) * MIXING_FACTOR, pattern < AT_ROOT,
                                                0, awaited, balance_progress};
    call.number = balancer->arrive(call.collective.kind);
    if (balance_polls(rate) && (pattern != AT_ROOT || root == members->own_rank))
        call.members = members;
    return call;
}

static bool may_send(const struct call *call, int rank)
{
    return call->pattern == FROM_ROOT ? rank == call->root
                                      : call->pattern != FROM_LOWER_RANKS || rank < call->members->own_rank;
}

static void await(struct call *call)
{
    if (call->collective.awaited_count > 0)
        call->timed_out = !balancer->await_arrivals(&call->collective, call->number);
}

static int finish(const struct call *call, int result)
{
    if (call->timed_out)
        balancer->check_arrivals(&call->collective, call->number);
    return result;
}

/* "bytes" is what the rank receives from the member "from". It is evaluated only where its arguments count.
 */
#define COLLECTIVE(name, pattern, root, parameters, arguments, bytes)                                        \
    BALANCED(name, (UNWRAPPED parameters MPI_Comm comm))                                                     \
    {                                                                                                        \
        struct call call = arrive(&rate_##name, comm, pattern, root);                                        \
        for (int i = 0; call.members && i < call.members->count; i++) {                                      \
            int from = call.members->others[i].rank;                                                         \
            if (may_send(&call, from) && (bytes) > 0)                                                        \
                awaited[call.collective.awaited_count++] = (short)call.members->others[i].node_rank;         \
        }                                                                                                    \
        await(&call);                                                                                        \
        return finish(&call, PMPI_##name(UNWRAPPED arguments comm));                                         \
    }

#define OUT(Count) const void *out, Count out_count, MPI_Datatype out_type,
#define IN(Count) void *in, Count in_count, MPI_Datatype in_type,
#define OUT_EACH(Count, Offset, Type)                                                                        \
    const void *out, const Count *out_counts, const Offset *out_offsets, Type out_type,
#define IN_EACH(Count, Offset, Type) void *in, const Count *in_counts, const Offset *in_offsets, Type in_type,
#define REDUCTION(Count) const void *out, void *in, Count in_count, MPI_Datatype in_type, MPI_Op op,
#define OUT_PASSED out, out_count, out_type,
#define IN_PASSED in, in_count, in_type,
#define OUT_EACH_PASSED out, out_counts, out_offsets, out_type,
#define IN_EACH_PASSED in, in_counts, in_offsets, in_type,
#define REDUCED out, in, in_count, in_type, op,
#define SAME_BYTES bytes_of(in_count, in_type)
#define OWN_BYTES bytes_of(in_counts[from], in_type)

// clang-format off
#define COLLECTIVES(s, Count, Offset) \
    COLLECTIVE(Bcast##s, FROM_ROOT, root, (IN(Count) int root,), (IN_PASSED root,), SAME_BYTES) \
    COLLECTIVE(Scatter##s, FROM_ROOT, root, (OUT(Count) IN(Count) int root,), (OUT_PASSED IN_PASSED root,), SAME_BYTES) \
    COLLECTIVE(Scatterv##s, FROM_ROOT, root, (OUT_EACH(Count, Offset, MPI_Datatype) IN(Count) int root,), \
               (OUT_EACH_PASSED IN_PASSED root,), SAME_BYTES) \
    COLLECTIVE(Gather##s, AT_ROOT, root, (OUT(Count) IN(Count) int root,), (OUT_PASSED IN_PASSED root,), SAME_BYTES) \
    COLLECTIVE(Gatherv##s, AT_ROOT, root, (OUT(Count) IN_EACH(Count, Offset, MPI_Datatype) int root,), \
               (OUT_PASSED IN_EACH_PASSED root,), OWN_BYTES) \
    COLLECTIVE(Reduce##s, AT_ROOT, root, (REDUCTION(Count) int root,), (REDUCED root,), SAME_BYTES) \
    COLLECTIVE(Allreduce##s, FROM_ALL, 0, (REDUCTION(Count)), (REDUCED), SAME_BYTES) \
    COLLECTIVE(Scan##s, FROM_LOWER_RANKS, 0, (REDUCTION(Count)), (REDUCED), SAME_BYTES) \
    COLLECTIVE(Exscan##s, FROM_LOWER_RANKS, 0, (REDUCTION(Count)), (REDUCED), SAME_BYTES) \
    COLLECTIVE(Reduce_scatter_block##s, FROM_ALL, 0, (REDUCTION(Count)), (REDUCED), SAME_BYTES) \
    COLLECTIVE(Reduce_scatter##s, PAIRWISE, 0, (REDUCTION(const Count *)), (REDUCED), \
               bytes_of(in_count[call.members->own_rank], in_type)) \
    COLLECTIVE(Allgather##s, FROM_ALL, 0, (OUT(Count) IN(Count)), (OUT_PASSED IN_PASSED), SAME_BYTES) \
    COLLECTIVE(Allgatherv##s, FROM_ALL, 0, (OUT(Count) IN_EACH(Count, Offset, MPI_Datatype)), \
               (OUT_PASSED IN_EACH_PASSED), OWN_BYTES) \
    COLLECTIVE(Alltoall##s, FROM_ALL, 0, (OUT(Count) IN(Count)), (OUT_PASSED IN_PASSED), SAME_BYTES) \
    COLLECTIVE(Alltoallv##s, PAIRWISE, 0, (OUT_EACH(Count, Offset, MPI_Datatype) IN_EACH(Count, Offset, MPI_Datatype)), \
               (OUT_EACH_PASSED IN_EACH_PASSED), OWN_BYTES) \
    COLLECTIVE(Alltoallw##s, PAIRWISE, 0, \
               (OUT_EACH(Count, Offset, const MPI_Datatype *) IN_EACH(Count, Offset, const MPI_Datatype *)), \
               (OUT_EACH_PASSED IN_EACH_PASSED), bytes_of(in_counts[from], in_type[from]))

COLLECTIVE(Barrier, FROM_ALL, 0, (), (), 1)
COLLECTIVES(, int, int)
#if MPI_VERSION >= 4
COLLECTIVES(_c, MPI_Count, MPI_Aint)
#endif
// clang-format on
