#include "ompt_tool/mpi/communicators.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "libregul/base/util.h"
#include "ompt_tool/mpi/handles.h"
#include "ompt_tool/mpi/world.h"

#define MOST_TOPOLOGIES 64
#define IDENTITY_MASK ((UINT64_C(1) << 53) - 1) /* exact in any reader of JSON */

struct communicator {
    struct handle handle;
    int own, first_peer;
    bool foreign;
    atomic_uint windows;
    _Atomic live_ref ref; /* it is stored when it is first used */
    struct live_communicator record;
};

struct membership_count {
    struct handle handle;
    atomic_uint made;
};

struct group {
    struct handle handle;
    live_ref ref;
};

static struct handles communicators = NO_HANDLES, memberships = NO_HANDLES, groups = NO_HANDLES;
static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;

/* The group whose first member has the lower rank comes first, on both sides. */
static void list_groups(struct communicator *made, MPI_Group local, int size, MPI_Group remote, int peers)
{
    int32_t *members = made->record.members;
    made->foreign = !world_list_members(local, size, members) ||
                    (peers && !world_list_members(remote, peers, members + size));
    made->first_peer = peers ? size : 0;
    if (peers && !made->foreign && members[size] < members[0]) {
        made->foreign =
            !world_list_members(remote, peers, members) || !world_list_members(local, size, members + peers);
        made->first_peer = 0;
        made->own += peers;
    }
}

static struct communicator *describe(MPI_Comm comm)
{
    int inter, size, peers = 0;
    MPI_Group local, remote = MPI_GROUP_NULL;
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_size(comm, &size);
    PMPI_Comm_group(comm, &local);
    if (inter) {
        PMPI_Comm_remote_size(comm, &peers);
        PMPI_Comm_remote_group(comm, &remote);
    }
    struct communicator *made = calloc(1, sizeof *made + (size + peers) * sizeof *made->record.members);
    if (made) {
        made->record.size = size + peers;
        PMPI_Comm_rank(comm, &made->own);
        list_groups(made, local, size, remote, peers);
    }
    PMPI_Group_free(&local);
    if (inter)
        PMPI_Group_free(&remote);
    return made;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static uint64_t membership_of(const struct live_communicator *record)
{
    uint64_t membership = record->size;
    for (uint32_t i = 0; i < record->size; i++)
        membership = mix(membership, record->members[i]);
    return membership;
}

static unsigned count_membership(uint64_t membership)
{
    struct membership_count *membership_count = handles_find(&memberships, membership);
    if (!membership_count && (membership_count = calloc(1, sizeof *membership_count)) &&
        !handles_add(&memberships, membership, membership_count))
        return 0;
    return membership_count ? ++membership_count->made : 0;
}

/* A communicator whose creation was not seen is identified by its members alone. The caller holds the lock.
 */
static struct communicator *add(MPI_Comm comm, MPI_Comm alike, bool seen_made)
{
    struct communicator *made = describe(alike);
    if (!made)
        return NULL;
    uint64_t membership = membership_of(&made->record);
    uint64_t identity = mix(membership, seen_made ? count_membership(membership) : 0) & IDENTITY_MASK;
    made->record.identity = comm == MPI_COMM_WORLD ? 0 : MAX(identity, 1);
    free(handles_take(&communicators, (uintptr_t)comm));
    return handles_add(&communicators, (uintptr_t)comm, made) ? made : NULL;
}

static struct place store(MPI_Comm comm)
{
    struct communicator *known = handles_find(&communicators, (uintptr_t)comm);
    if (!known || !known->ref) {
        pthread_mutex_lock(&making);
        if (!(known = handles_find(&communicators, (uintptr_t)comm)))
            known = add(comm, comm, false);
        if (known && known->foreign)
            recorder->note("The trace lacks the messages to processes outside MPI_COMM_WORLD.");
        else if (known && !known->ref)
            known->ref = recorder->keep(LIVE_COMMUNICATOR, &known->record,
                                        sizeof known->record + known->record.size * sizeof(int32_t));
        pthread_mutex_unlock(&making);
    }
    return known ? (struct place){known->ref, known->own, known->first_peer} : (struct place){0};
}

struct place communicator_place(MPI_Comm comm)
{
    return recorder->traced ? store(comm) : (struct place){0};
}

uint32_t communicator_count_window(MPI_Comm comm)
{
    struct communicator *known = handles_find(&communicators, (uintptr_t)comm);
    return known ? known->windows++ : 0;
}

static live_ref store_group(const struct live_communicator *record, size_t bytes)
{
    uint64_t membership = membership_of(record);
    struct group *known = handles_find(&groups, membership);
    if (known)
        return known->ref;
    live_ref ref = recorder->keep(LIVE_GROUP, record, bytes);
    if ((known = malloc(sizeof *known))) {
        known->ref = ref;
        handles_add(&groups, membership, known);
    }
    return ref;
}

live_ref communicator_group(MPI_Group group)
{
    int size = 0;
    PMPI_Group_size(group, &size);
    size_t bytes = sizeof(struct live_communicator) + size * sizeof(int32_t);
    struct live_communicator *record = calloc(1, bytes);
    if (!record)
        return 0;
    record->size = size;
    live_ref ref = world_list_members(group, size, record->members) ? store_group(record, bytes) : 0;
    free(record);
    return ref;
}

static void was_made(MPI_Comm comm, MPI_Comm alike)
{
    pthread_mutex_lock(&making);
    if (comm != MPI_COMM_NULL)
        add(comm, alike, true);
    pthread_mutex_unlock(&making);
}

/* Every member must count a new communicator, whether or not the call is recorded. */
#define CREATOR(name, last)                                                                                  \
    WRAP_WORDS(name, ROLE_COLLECTIVE,                                                                        \
               recorder->traced ? was_made(*(MPI_Comm *)(last), *(MPI_Comm *)(last)) : (void)0)

void communicator_copied(MPI_Comm copy, MPI_Comm original)
{
    if (recorder->traced)
        was_made(copy, original);
}

static void keep_topology(MPI_Comm comm, int count)
{
    static atomic_int kept;
    if (count < 1 || count > LIVE_DIMENSIONS || kept++ >= MOST_TOPOLOGIES)
        return;
    struct live_topology topology = {.communicator = store(comm).communicator, .count = count};
    PMPI_Comm_rank(comm, &topology.rank);
    PMPI_Cart_get(comm, count, topology.dimensions, topology.periodic, topology.coordinates);
    if (topology.communicator)
        recorder->keep(LIVE_TOPOLOGY, &topology, sizeof topology);
}

DECLARE_NEXT(Cart_create)
static int wrap_Cart_create(MPI_Comm comm, int count, const int *sizes, const int *periodic, int reorder,
                            MPI_Comm *grid)
{
    struct mpi_call call = ENTER(Cart_create, ROLE_COLLECTIVE);
    int result = NEXT(Cart_create)(comm, count, sizes, periodic, reorder, grid);
    if (result == MPI_SUCCESS && *grid != MPI_COMM_NULL) {
        was_made(*grid, *grid);
        keep_topology(*grid, count);
    }
    return leave(&call, result);
}
REGISTER(Cart_create)

/* It is forgotten first, since another thread may get the same handle at once. */
#define DESTRUCTOR(name)                                                                                     \
    WRAP_WITH(name, ROLE_COLLECTIVE, (MPI_Comm * comm),                                                      \
              free(comm ? handles_take(&communicators, (uintptr_t)*comm) : NULL), (comm), (void)0)

DESTRUCTOR(Comm_free)
DESTRUCTOR(Comm_disconnect)

// clang-format off
CREATOR(Comm_dup, b) CREATOR(Comm_dup_with_info, c) CREATOR(Comm_create, c) CREATOR(Comm_create_group, d)
CREATOR(Comm_split, d) CREATOR(Comm_split_type, e) CREATOR(Cart_sub, c) CREATOR(Graph_create, f)
CREATOR(Dist_graph_create, i) CREATOR(Dist_graph_create_adjacent, j) CREATOR(Intercomm_create, f)
CREATOR(Intercomm_merge, c) CREATOR(Comm_create_from_group, e) CREATOR(Intercomm_create_from_groups, h)
    // clang-format on
