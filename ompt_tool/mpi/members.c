#include "ompt_tool/mpi/members.h"

#include <stdlib.h>

#include "libregul/base/hash.h"

static int keyval, ranks_on_node;

/* The last communicator that was asked about. Any thread may free it. */
static MPI_Comm last_comm;
static const struct members *_Atomic last_members;

static int do_not_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *copied)
{
    (void)comm, (void)key, (void)state, (void)in, (void)out;
    *copied = 0;
    return MPI_SUCCESS;
}

static int forget(MPI_Comm comm, int key, void *members, void *state)
{
    (void)comm, (void)key, (void)state;
    last_members = NULL;
    free(members);
    return MPI_SUCCESS;
}

bool members_prepare(int node_size)
{
    ranks_on_node = node_size;
    return PMPI_Comm_create_keyval(do_not_copy, forget, &keyval, NULL) == MPI_SUCCESS;
}

static void find_others(struct members *members, MPI_Comm comm)
{
    MPI_Group world, group;
    int world_size;
    PMPI_Comm_size(MPI_COMM_WORLD, &world_size);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Comm_group(comm, &group);
    members->key = regul_hash_bytes(REGUL_HASH_START, &members->size, sizeof members->size);
    for (int node_rank = 0; node_rank < ranks_on_node; node_rank++) {
        struct member member = {MPI_UNDEFINED, node_rank};
        int world_rank = attached_balancer->world_rank(node_rank);
        if (world_rank >= 0 && world_rank < world_size)
            PMPI_Group_translate_ranks(world, 1, &world_rank, group, &member.rank);
        if (member.rank == MPI_UNDEFINED)
            continue;
        members->key = regul_hash_bytes(members->key, &member, sizeof member);
        if (member.rank != members->own_rank)
            members->others[members->count++] = member;
    }
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
}

static struct members *describe(MPI_Comm comm)
{
    struct members *members = calloc(1, sizeof *members + ranks_on_node * sizeof *members->others);
    int inter;
    if (!members)
        return NULL;
    PMPI_Comm_size(comm, &members->size);
    PMPI_Comm_rank(comm, &members->own_rank);
    PMPI_Comm_test_inter(comm, &inter);
    if (!inter)
        find_others(members, comm);
    PMPI_Comm_set_attr(comm, keyval, members);
    return members;
}

const struct members *members_of(MPI_Comm comm)
{
    static const struct members none;
    const struct members *members = last_members;
    if (members && comm == last_comm)
        return members;
    int found = 0;
    if (comm == MPI_COMM_NULL || PMPI_Comm_get_attr(comm, keyval, (void *)&members, &found) != MPI_SUCCESS)
        return &none;
    last_comm = comm;
    members = found ? members : describe(comm);
    last_members = members;
    return members;
}
