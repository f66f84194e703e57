/* Four ranks make every kind of MPI call, on every kind of communicator, and check what arrives. */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall

#define RANKS 4

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static void complete(int way, MPI_Request requests[2])
{
    MPI_Status statuses[2];
    for (int left = 2, done = 0, index, indexes[2]; left > 0; left -= done) {
        if (way == 0)
            MPI_Waitall(2, requests, statuses), done = 2;
        else if (way == 1)
            MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), done = 1;
        else if (way == 2)
            MPI_Waitsome(2, requests, &done, indexes, statuses);
        else if (way == 3)
            MPI_Test(&requests[left - 1], &done, MPI_STATUS_IGNORE);
        else if (way == 4)
            MPI_Testany(2, requests, &index, &done, MPI_STATUS_IGNORE);
        else if (way == 5)
            MPI_Testsome(2, requests, &done, indexes, statuses);
        else
            MPI_Testall(2, requests, &done, statuses), done *= 2;
    }
}

/* Each rank sends 13 messages of one int. */
static void ring(MPI_Comm comm)
{
    int rank = rank_in(comm), size, value;
    MPI_Comm_size(comm, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    MPI_Request requests[2];
    for (int way = 0; way < 7; way++) {
        value = -1;
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, way, comm, &requests[0]);
        MPI_Isend(&rank, 1, MPI_INT, next, way, comm, &requests[1]);
        complete(way, requests);
        assert(value == previous);
    }
    MPI_Recv_init(&value, 1, MPI_INT, previous, 10, comm, &requests[0]);
    MPI_Send_init(&rank, 1, MPI_INT, next, 10, comm, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(2, requests);
        complete(round, requests);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, next, 11, &value, 1, MPI_INT, previous, MPI_ANY_TAG, comm, &status);
    assert(status.MPI_TAG == 11 && status.MPI_SOURCE == previous);
#if MPI_VERSION >= 4
    MPI_Isendrecv(&rank, 1, MPI_INT, next, 13, &value, 1, MPI_INT, previous, 13, comm, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#else
    MPI_Sendrecv(&rank, 1, MPI_INT, next, 13, &value, 1, MPI_INT, previous, 13, comm, &status);
#endif
    MPI_Message message;
    MPI_Isend(&rank, 1, MPI_INT, next, 12, comm, &requests[0]);
    MPI_Mprobe(previous, 12, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, previous, 99, comm, &requests[0]);
    MPI_Cancel(&requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* What only the root needs is null elsewhere. */
static void collectives(MPI_Comm comm)
{
    int rank = rank_in(comm), size, value = rank, all[RANKS] = {0}, others[RANKS];
    int ones[RANKS] = {1, 1, 1, 1}, offsets[RANKS] = {0, 1, 2, 3};
    MPI_Comm_size(comm, &size);
    int root = size - 1, *counts = rank == root ? ones : NULL;
    MPI_Datatype type = rank == root ? MPI_INT : MPI_DATATYPE_NULL;
    MPI_Gatherv(&rank, 1, MPI_INT, all, counts, counts ? offsets : NULL, type, root, comm);
    MPI_Scatter(all, 1, type, &value, 1, MPI_INT, root, comm);
    assert(value == rank);
    MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, comm);
    MPI_Alltoall(all, 1, MPI_INT, others, 1, MPI_INT, comm);
    MPI_Scan(&ones[0], &value, 1, MPI_INT, MPI_SUM, comm);
    assert(others[root] == rank && value == rank + 1);
    MPI_Request requests[2];
    MPI_Iallreduce(&ones[0], &value, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
    MPI_Ibarrier(comm, &requests[1]);
    complete(0, requests);
    assert(value == size);
}

static void across(MPI_Comm half, int parity)
{
    MPI_Comm inter, merged;
    int rank = rank_in(half), value = parity;
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, parity ? 2 : 3, 0, &inter);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, inter, MPI_STATUS_IGNORE);
    assert(value == !parity);
    MPI_Bcast(&value, 1, MPI_INT, parity ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, inter);
    assert(value == 1);
    MPI_Intercomm_merge(inter, parity, &merged);
    collectives(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = rank_in(MPI_COMM_WORLD), sizes[] = {2, 2}, periodic[] = {0, 1};
    MPI_Comm comms[5] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comms[2]);
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[3]);
    MPI_Cart_create(MPI_COMM_WORLD, 2, sizes, periodic, 0, &comms[4]);
    for (int i = 0; i < 5; i++) {
        ring(comms[i]);
        collectives(comms[i]);
    }
    across(comms[2], rank % 2);
    if (rank == 0)
        puts("ok");
    MPI_Finalize();
    return 0;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
