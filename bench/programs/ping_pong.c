/* ping_pong ROUNDS BYTES [reduce]: two ranks send a message back and forth, or add up that many bytes. Prints
 * the seconds, without MPI's start. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void send_both_ways(char *message, int bytes, int rank)
{
    if (rank == 0)
        MPI_Send(message, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(message, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(message, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, rounds = argc > 2 ? atoi(argv[1]) : 0, bytes = argc > 2 ? atoi(argv[2]) : 1;
    char *message = calloc(2, bytes);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int round = 0; round < rounds; round++)
        if (argc > 3)
            MPI_Allreduce(message, message + bytes, bytes / 8, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        else
            send_both_ways(message, bytes, rank);
    if (rank == 0)
        printf("%.6f\n", MPI_Wtime() - began);
    free(message);
    MPI_Finalize();
}
