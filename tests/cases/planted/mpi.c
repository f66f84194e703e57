/* The last rank is late by DELAY_MS once for each kind of MPI wait state. A balanced step follows, in
 * which no rank waits. Build it without optimisation, so that each function stays on the stack. */
#include <mpi.h>

#include "pause.h"

static int rank, last, value, result;

static void line_up(int delay_ms)
{
    MPI_Barrier(MPI_COMM_WORLD);
    pause_ms(rank == last ? delay_ms : 0);
}

static void late_sender(void)
{
    if (rank == last)
        MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void late_receiver(void)
{
    MPI_Request request;
    if (rank == 0) {
        MPI_Issend(&value, 1, MPI_INT, last, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank == last)
        MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void wait_at_barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void wait_at_nxn(void)
{
    MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void early_reduce(void)
{
    MPI_Reduce(&value, &result, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
}

static void late_broadcast(void)
{
    MPI_Bcast(&value, 1, MPI_INT, last, MPI_COMM_WORLD);
}

static void balanced(void)
{
    pause_ms(DELAY_MS);
    MPI_Allreduce(&value, &result, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static void (*const waits[])(void) = {late_sender, late_receiver, wait_at_barrier,
                                          wait_at_nxn, early_reduce,  late_broadcast};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    last--;
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++) {
        line_up(DELAY_MS);
        waits[i]();
    }
    line_up(0);
    balanced();
    MPI_Finalize();
    return 0;
}
