/* The last rank is late once for each kind of wait in one-sided communication, by DELAY_MS or by the
 * milliseconds in the argument. The window's communicator reverses the ranks, so the last one is its rank 0.
 * Build it without optimisation. */
#include <mpi.h>
#include <stdlib.h>

#include "pause.h"

static int rank, last, value, late_ms;
static MPI_Comm reversed;
static MPI_Group partner; /* of the first rank and of the last: the other of the two */
static MPI_Win window;

static void line_up(int delay_ms)
{
    MPI_Barrier(MPI_COMM_WORLD);
    pause_ms(rank == last ? delay_ms : 0);
}

static void wait_at_create(void)
{
    int *memory;
    MPI_Win_allocate(16 * sizeof value, sizeof value, MPI_INFO_NULL, reversed, &memory, &window);
}

static void wait_at_fence(void)
{
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

static void put_to(int world_rank)
{
    MPI_Put(&value, 1, MPI_INT, last - world_rank, 0, 1, MPI_INT, window);
}

/* MPI chooses which of the first rank's calls waits. */
static void late_post(void)
{
    if (rank == 0) {
        MPI_Win_start(partner, 0, window);
        put_to(last);
        MPI_Win_complete(window);
    } else if (rank == last) {
        MPI_Win_post(partner, 0, window);
        for (int done = 0; !done;)
            MPI_Win_test(window, &done);
    }
}

static void early_wait(void)
{
    if (rank == 0) {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    } else if (rank == last) {
        MPI_Win_start(partner, 0, window);
        put_to(0);
        MPI_Win_complete(window);
    }
}

/* The flush makes sure that the last rank holds the lock, which MPI may otherwise take later. */
static void lock_contention(void)
{
    if (rank == last) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
        put_to(0);
        MPI_Win_flush(last, window);
    }
    line_up(late_ms);
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
    if (rank == 0 || rank == last)
        MPI_Win_unlock(last, window);
}

static void no_contention(void)
{
    MPI_Win_lock_all(0, window);
    MPI_Win_unlock_all(window);
}

static void wait_at_free(void)
{
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    MPI_Group world;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &last);
    last--;
    late_ms = argc > 1 ? atoi(argv[1]) : DELAY_MS;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, (int[]){rank ? 0 : last}, &partner);
    void (*const steps[])(void) = {wait_at_create,  wait_at_fence, late_post,   early_wait,
                                   lock_contention, no_contention, wait_at_free};
    for (unsigned i = 0; i < sizeof steps / sizeof *steps; i++) {
        line_up(steps[i] == lock_contention || steps[i] == no_contention ? 0 : late_ms);
        steps[i]();
    }
    return MPI_Finalize();
}
