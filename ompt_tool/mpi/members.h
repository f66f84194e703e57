/* Which of a communicator's members are balanced ranks on this node. Only the thread that started MPI may
 * call these. */
#pragma once

#include "ompt_tool/mpi/wrap.h"

struct members {
    uint64_t key; /* the same on all those members */
    int size, own_rank;
    int count; /* of the others */
    struct member {
        int rank, node_rank;
    } others[];
};

bool members_prepare(int node_size);

/* Returns NULL if memory ran out. An intercommunicator has no others, nor does MPI_COMM_NULL. */
const struct members *members_of(MPI_Comm comm);
