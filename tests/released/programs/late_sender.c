/* The MPI program of the samples. On a Cartesian grid of two ranks, rank 1 waits for a message of rank 0. */
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    MPI_Comm grid;
    int rank, values[100] = {0};
    MPI_Init(&argc, &argv);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){1}, 0, &grid);
    MPI_Comm_rank(grid, &rank);
#pragma omp parallel num_threads(2)
    usleep(2000);
    if (rank == 0) {
        usleep(50000);
        MPI_Send(values, 100, MPI_INT, 1, 0, grid);
    } else {
        MPI_Recv(values, 100, MPI_INT, 0, 0, grid, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}
