/* A program without OpenMP, whose last rank computes until a file exists, or for the given seconds. The
 * others wait for it at a barrier. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double until = MPI_Wtime() + (argc > 2 ? atof(argv[2]) : 0);
    while (rank == ranks - 1 && access(argv[1], F_OK) < 0 && MPI_Wtime() < until)
        continue;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
