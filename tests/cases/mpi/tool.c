/* A PMPI tool that counts the calls of MPI_Waitall, and makes a call of its own at the end. */
#include <mpi.h>
#include <stdio.h>

static int calls;

static int count_and_wait(int count, MPI_Request *requests, MPI_Status *statuses)
{
    calls++;
    return PMPI_Waitall(count, requests, statuses);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    return count_and_wait(count, requests, statuses);
}

int MPI_Finalize(void)
{
    PMPI_Barrier(MPI_COMM_WORLD);
    fprintf(stderr, "the tool saw %d\n", calls);
    return PMPI_Finalize();
}
