/* Rank 1 waits at a barrier, while rank 0 needs it to call MPI thousands of times. Rank 1 prints how often it
 * slept meanwhile. In the end, rank 0 alone finds the barrier through dlsym. */
#include <dlfcn.h>
#include <mpi.h>
#include <sys/resource.h>

#include "tests/cases/case.h"

#define OPERATIONS 5000
#define WORLD MPI_COMM_WORLD

static int rank;

static void wait_and_count_sleeps(void)
{
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    MPI_Barrier(WORLD);
    getrusage(RUSAGE_THREAD, &after);
    if (rank == 1)
        printf("%ld\n", after.ru_nvcsw - before.ru_nvcsw);
}

static void count_in_a_window(void)
{
    static _Alignas(4096) int counter; /* MPICH 4.0 hangs on a window that is not aligned */
    int one = 1, before;
    MPI_Win window;
    MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_lock_all(0, window);
    usleep(rank == 0 ? 20000 : 0);
    for (int i = 0; rank == 0 && i < OPERATIONS; i++) {
        MPI_Fetch_and_op(&one, &before, MPI_INT, 1, 0, MPI_SUM, window);
        MPI_Win_flush(1, window);
    }
    wait_and_count_sleeps();
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void stream_messages(void)
{
    static MPI_Request requests[OPERATIONS];
    usleep(rank == 0 ? 20000 : 0);
    for (int i = 0; i < OPERATIONS; i++) {
        if (rank == 1) {
            MPI_Irecv(NULL, 0, MPI_INT, 0, 0, WORLD, &requests[i]);
            continue;
        }
        MPI_Issend(NULL, 0, MPI_INT, 1, 0, WORLD, &requests[i]);
        for (int done = 0; !done;)
            MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
    }
    wait_and_count_sleeps();
    for (int i = 0; i < OPERATIONS; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    count_in_a_window();
    stream_messages();
    __typeof__(&MPI_Barrier) barrier = rank == 0 ? dlsym(RTLD_DEFAULT, "MPI_Barrier") : MPI_Barrier;
    barrier(WORLD);
    MPI_Finalize();
}
