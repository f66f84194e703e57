/* Patterns in which a rank that sleeps before a collective call could hold up the others, and messages whose
 * order a wait could change. It needs three ranks. */
#include <mpi.h>
#include <pthread.h>

#include "tests/cases/case.h"

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall of plain requests

#define LARGE (1 << 20)
#define WORLD MPI_COMM_WORLD

static int rank, large[LARGE];

/* Rank 1 comes to the barrier only once rank 0, which is there already, has sent it all. */
static void send_while_at_barrier(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Isend(large, LARGE, MPI_INT, 1, 0, WORLD, &request);
    } else if (rank == 1) {
        usleep(30000);
        MPI_Recv(large, LARGE, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Ssend(large, 1, MPI_INT, 2, 0, WORLD);
    } else {
        MPI_Irecv(large, 1, MPI_INT, 1, 0, WORLD, &request);
    }
    MPI_Barrier(WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The standard allows these calls to synchronize, but they do not, and programs rely on it. */
static void overtake(void)
{
    MPI_Comm copy;
    int value = rank, sum;
    MPI_Comm_dup(WORLD, &copy);
    if (rank == 0)
        MPI_Bcast(&value, 1, MPI_INT, 0, copy);
    MPI_Barrier(WORLD);
    if (rank != 0)
        MPI_Bcast(&value, 1, MPI_INT, 0, copy);
    CHECK(value == 0);
    if (rank == 0)
        MPI_Recv(&sum, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(&value, 0, MPI_INT, 0, WORLD);
    if (rank == 1)
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
    MPI_Comm_free(&copy);
}

static void keep_the_order(void)
{
    for (int number = 0; number < 200; number++) {
        int found = number, count = number % 7 == 0 ? LARGE / 8 : 1;
        large[0] = number;
        if (rank == 1 && number % 20 == 0)
            usleep(12000);
        if (rank == 1)
            MPI_Send(large, count, MPI_INT, 0, number % 3, WORLD);
        if (rank == 0) {
            MPI_Recv(large, LARGE, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
            found = large[0];
        }
        CHECK(found == number);
    }
}

static void *sum_ranks(void *sum)
{
    MPI_Allreduce(&rank, sum, 1, MPI_INT, MPI_SUM, WORLD);
    return NULL;
}

/* One rank makes the call on another thread than the rest. */
static void call_from_a_thread(void)
{
    int sum = 0;
    pthread_t thread;
    if (rank == 1) {
        usleep(30000);
        CHECK(pthread_create(&thread, NULL, sum_ranks, &sum) == 0 && pthread_join(thread, NULL) == 0);
    } else {
        sum_ranks(&sum);
    }
    CHECK(sum == 3);
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(WORLD, &rank);
    double began = MPI_Wtime();
    send_while_at_barrier();
    overtake();
    MPI_Barrier(WORLD);
    keep_the_order();
    call_from_a_thread();
    MPI_Barrier(WORLD);
    CHECK(MPI_Wtime() - began < 9); /* a wait that is in vain lasts for 10 s */
    if (rank == 0)
        puts("ok");
    MPI_Finalize();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
