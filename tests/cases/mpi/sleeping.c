/* The last rank comes late to each kind of blocking call. Rank 0 prints the calls in which it did not sleep,
 * and all ranks check what they receive. */
#include <mpi.h>
#include <time.h>

#include "tests/cases/case.h"

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows only MPI_Wait and MPI_Waitall of plain requests

#define DELAY_US 80000
#define MOST_RANKS 8
#define LARGE (1 << 18) /* too many numbers to be sent before they are asked for */
#define WORLD MPI_COMM_WORLD

static int rank, ranks, last, large[LARGE], in[MOST_RANKS], out[MOST_RANKS], ones[MOST_RANKS],
    places[MOST_RANKS];
static double wall_began, cpu_began;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void begin(void)
{
    for (int i = 0; i < MOST_RANKS; i++) {
        in[i] = -1;
        out[i] = rank + 1;
    }
    MPI_Barrier(WORLD);
    if (rank == last)
        usleep(DELAY_US);
    wall_began = seconds(CLOCK_MONOTONIC);
    cpu_began = seconds(CLOCK_THREAD_CPUTIME_ID);
}

static void end(const char *name)
{
    if (rank == 0 &&
        seconds(CLOCK_THREAD_CPUTIME_ID) - cpu_began > (seconds(CLOCK_MONOTONIC) - wall_began) / 2)
        printf("%s\n", name);
}

/* Rank 0 waits for one number from the last rank, or for that to take many. */
#define RECEIVES(name, ...)                                                                                  \
    begin();                                                                                                 \
    if (rank == last)                                                                                        \
        MPI_Send(out, 1, MPI_INT, 0, 7, WORLD);                                                              \
    if (rank == 0) {                                                                                         \
        __VA_ARGS__;                                                                                         \
        CHECK(in[0] == ranks && status.MPI_SOURCE == last && status.MPI_TAG == 7);                           \
    }                                                                                                        \
    end(name)

#define RECEIVE MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status)
#define POST MPI_Irecv(in, 1, MPI_INT, last, 7, WORLD, &request)

#define COLLECTIVE(name, right, ...)                                                                         \
    begin();                                                                                                 \
    MPI_##name(__VA_ARGS__);                                                                                 \
    CHECK(right);                                                                                            \
    end(#name)

static void receive_messages(void)
{
    MPI_Status status;
    MPI_Request request;
    MPI_Message message;
    int index, count;
    RECEIVES("Recv", RECEIVE);
    RECEIVES("Probe", MPI_Probe(last, 7, WORLD, &status), RECEIVE);
    RECEIVES("Mprobe", MPI_Mprobe(last, 7, WORLD, &message, &status),
             MPI_Mrecv(in, 1, MPI_INT, &message, &status));
    RECEIVES("Wait", POST, MPI_Wait(&request, &status));
    RECEIVES("Waitall", POST, status.MPI_ERROR = -1, MPI_Waitall(1, &request, &status));
    CHECK(rank != 0 || status.MPI_ERROR == MPI_SUCCESS);
    RECEIVES("Waitany", POST, MPI_Waitany(1, &request, &index, &status));
    RECEIVES("Waitsome", POST, MPI_Waitsome(1, &request, &count, &index, &status));
    RECEIVES("Sendrecv",
             MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, last, 7, WORLD, &status));
    RECEIVES("Sendrecv_replace",
             MPI_Sendrecv_replace(in, 1, MPI_INT, MPI_PROC_NULL, 0, last, 7, WORLD, &status));
    MPI_Waitany(1, &(MPI_Request){MPI_REQUEST_NULL}, &index, &status);
    MPI_Waitsome(1, &(MPI_Request){MPI_REQUEST_NULL}, &count, &index, &status);
    CHECK(count == MPI_UNDEFINED);
    MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
}

static void send_messages(void)
{
    for (int synchronous = 0; synchronous < 2; synchronous++) {
        large[LARGE - 1] = rank;
        begin();
        if (rank == 0)
            (synchronous ? MPI_Ssend : MPI_Send)(large, LARGE, MPI_INT, last, 0, WORLD);
        if (rank == last)
            MPI_Recv(large, LARGE, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(rank != last || large[LARGE - 1] == 0);
        end(synchronous ? "Ssend" : "Send");
    }
}

static void call_collectives(void)
{
    int sum = ranks * (ranks + 1) / 2;
    COLLECTIVE(Barrier, true, WORLD);
    COLLECTIVE(Bcast, out[0] == ranks, out, 1, MPI_INT, last, WORLD);
    COLLECTIVE(Scatter, in[0] == ranks, out, 1, MPI_INT, in, 1, MPI_INT, last, WORLD);
    COLLECTIVE(Scatterv, in[0] == ranks, out, ones, places, MPI_INT, in, 1, MPI_INT, last, WORLD);
    COLLECTIVE(Gather, rank || in[last] == ranks, out, 1, MPI_INT, in, 1, MPI_INT, 0, WORLD);
    COLLECTIVE(Gatherv, rank || in[last] == ranks, out, 1, MPI_INT, in, rank ? NULL : ones, places, MPI_INT,
               0, WORLD);
    COLLECTIVE(Reduce, rank || in[0] == sum, out, in, 1, MPI_INT, MPI_SUM, 0, WORLD);
    COLLECTIVE(Allreduce, out[0] == sum, MPI_IN_PLACE, out, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter, in[0] == sum, out, in, ones, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Reduce_scatter_block, in[0] == sum, out, in, 1, MPI_INT, MPI_SUM, WORLD);
    COLLECTIVE(Allgather, in[last] == ranks, out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    COLLECTIVE(Allgatherv, in[last] == ranks, out, 1, MPI_INT, in, ones, places, MPI_INT, WORLD);
    COLLECTIVE(Alltoall, in[last] == ranks, out, 1, MPI_INT, in, 1, MPI_INT, WORLD);
    COLLECTIVE(Alltoallv, in[last] == ranks, out, ones, places, MPI_INT, in, ones, places, MPI_INT, WORLD);
    MPI_Comm reversed;
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    COLLECTIVE(Scan, rank || in[0] == sum, out, in, 1, MPI_INT, MPI_SUM, reversed);
    COLLECTIVE(Exscan, rank || in[0] == sum - 1, out, in, 1, MPI_INT, MPI_SUM, reversed);
    MPI_Comm_free(&reversed);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    last = ranks - 1;
    for (int i = 0; i < MOST_RANKS; i++) {
        ones[i] = 1;
        places[i] = i;
    }
    receive_messages();
    send_messages();
    call_collectives();
    MPI_Finalize();
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
