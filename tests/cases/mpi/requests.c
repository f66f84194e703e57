/* Requests that are hard to follow, and the one-sided and file calls that make requests. It needs two ranks,
 * and takes the name of a file to write. */
#include <mpi.h>
#include <pthread.h>

#include "tests/cases/case.h"

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall of plain requests

#define LARGE 200000
#define WINDOW_BYTES 64 /* MPICH 4.0 gives wrong values from a window of one int */
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank, large[LARGE];

static void receive(int tag, int times)
{
    while (times--)
        MPI_Recv(large, LARGE, MPI_INT, 1, tag, WORLD, IGNORE);
}

/* Open MPI replaces the handle of a buffered send that is started while its last message is under way. */
static void buffered(void)
{
    static char room[8 * sizeof large];
    MPI_Request requests[2];
    MPI_Buffer_attach(room, sizeof room);
    for (int i = 0; rank == 1 && i < 2; i++)
        MPI_Bsend_init(large, LARGE, MPI_INT, 0, i, WORLD, &requests[i]);
    for (int round = 0; rank == 1 && round < 3; round++) {
        if (round == 1) {
            MPI_Start(&requests[0]);
            MPI_Start(&requests[1]);
        } else {
            MPI_Startall(2, requests);
        }
        MPI_Waitall(2, requests, IGNORE);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < 2; i++)
        if (rank == 0)
            receive(i, 3);
        else
            MPI_Request_free(&requests[i]);
}

/* Small sends are complete at once, and all get one handle. So does a send to nobody. */
static void backwards(void)
{
    MPI_Request requests[3];
    for (int i = 0; i < 3; i++)
        MPI_Isend(&rank, 1, MPI_INT, i == 1 ? MPI_PROC_NULL : 0, 2, WORLD, &requests[i]);
    for (int i = 3; i-- > 0;)
        MPI_Wait(&requests[i], IGNORE);
}

/* It waits for a copy of the handle, while the other thread's request is open too. */
static void *send_copied(void *inner)
{
    MPI_Request request, copy;
    pthread_t thread;
    MPI_Isend(&rank, 1, MPI_INT, 0, 3, WORLD, &request);
    if (!inner)
        CHECK(pthread_create(&thread, NULL, send_copied, &rank) == 0 && pthread_join(thread, NULL) == 0);
    copy = request;
    MPI_Wait(&copy, IGNORE);
    return NULL;
}

static void one_sided(void)
{
    int *memory, one = 1, before = -1, after = -1;
    MPI_Win window;
    MPI_Request request;
    MPI_Win_allocate(WINDOW_BYTES, sizeof one, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, !rank, 0, window);
    MPI_Rput(&one, 1, MPI_INT, !rank, 0, 1, MPI_INT, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Win_flush(!rank, window);
    MPI_Raccumulate(&one, 1, MPI_INT, !rank, 0, 1, MPI_INT, MPI_SUM, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Rget_accumulate(&one, 1, MPI_INT, &before, 1, MPI_INT, !rank, 0, 1, MPI_INT, MPI_SUM, window,
                        &request);
    MPI_Wait(&request, IGNORE);
    MPI_Win_flush(!rank, window);
    MPI_Rget(&after, 1, MPI_INT, !rank, 0, 1, MPI_INT, window, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Win_sync(window);
    MPI_Win_unlock(!rank, window);
    MPI_Win_free(&window);
    CHECK(before == 2 && after == 3);
}

static void files(const char *name)
{
    int first = -1, second = -1;
    MPI_File file;
    MPI_Request request;
    CHECK(MPI_File_open(WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_iwrite_at(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_seek(file, rank * (MPI_Offset)sizeof rank, MPI_SEEK_SET);
    MPI_File_iread(file, &first, 1, MPI_INT, &request);
    MPI_Wait(&request, IGNORE);
    MPI_File_read_at_all_begin(file, rank * (MPI_Offset)sizeof rank, &second, 1, MPI_INT);
    MPI_File_read_at_all_end(file, &second, IGNORE);
    MPI_File_close(&file);
    CHECK(first == rank && second == rank);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(WORLD, &rank);
    buffered();
    if (rank == 1) {
        backwards();
        send_copied(NULL);
    } else {
        receive(2, 2);
        receive(3, 2);
    }
    one_sided();
    files(argv[1]);
    if (rank == 0)
        puts("ok");
    return MPI_Finalize();
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
