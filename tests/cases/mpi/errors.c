/* Prints what MPI answers to calls that fail, or that are unusual. It needs two ranks. */
#include <mpi.h>

#include "tests/cases/case.h"

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall of plain requests

#define WORLD MPI_COMM_WORLD

static int rank, values[4] = {1, 2, 3, 4};

static void print_class(const char *name, int result)
{
    int class;
    MPI_Error_class(result, &class);
    if (rank == 0)
        printf("%s %d\n", name, class);
}

static void pass_bad_arguments(void)
{
    int stray;
    print_class("count", MPI_Recv(values, -1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
    print_class("source", MPI_Sendrecv(values, 1, MPI_INT, 1 - rank, 0, values + 1, 1, MPI_INT, 7, 0, WORLD,
                                       MPI_STATUS_IGNORE));
    MPI_Barrier(WORLD);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &stray, MPI_STATUS_IGNORE);
    CHECK(!stray);
}

static void truncate_persistent_receives(void)
{
    for (int any = 0; any < 2; any++) {
        MPI_Request request;
        MPI_Status status;
        int index;
        if (rank == 1) {
            usleep(20000);
            MPI_Send(values, 4, MPI_INT, 0, 1, WORLD);
            continue;
        }
        MPI_Recv_init(values, 1, MPI_INT, 1, 1, WORLD, &request);
        MPI_Start(&request);
        print_class("truncated",
                    any ? MPI_Waitany(1, &request, &index, &status) : MPI_Waitall(1, &request, &status));
    }
}

static void replace_at_an_address(void)
{
    int value = rank;
    MPI_Aint address;
    MPI_Datatype type;
    MPI_Get_address(&value, &address);
    MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    print_class("bottom", MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, 1 - rank, 2, 1 - rank, 2, WORLD,
                                               MPI_STATUS_IGNORE));
    CHECK(value == 1 - rank);
    MPI_Type_free(&type);
}

/* Open MPI returns as soon as one request has failed. MPICH would wait for the other. */
static void fail_one_of_two(void)
{
#ifdef OPEN_MPI
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (rank == 1) {
        usleep(20000);
        MPI_Send(values, 4, MPI_INT, 0, 4, WORLD);
        return;
    }
    MPI_Irecv(values, 1, MPI_INT, 1, 3, WORLD, &requests[0]);
    MPI_Irecv(values + 1, 1, MPI_INT, 1, 4, WORLD, &requests[1]);
    print_class("one of two", MPI_Waitall(2, requests, statuses));
    MPI_Cancel(&requests[0]);
#endif
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    pass_bad_arguments();
    truncate_persistent_receives();
    replace_at_an_address();
    fail_one_of_two();
    MPI_Finalize();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
