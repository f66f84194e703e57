/* A hybrid conjugate-gradient solver for Poisson's equation. Each rank holds a cube, and the cubes are
 * stacked. Usage: cg EDGE STEPS */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long edge, plane, cells;
static int below, above;
static MPI_Comm stack;

/* A vector has a plane of its neighbours' cells at either end. */
static double *new_vector(void)
{
    double *vector = calloc(cells + 2 * plane, sizeof *vector);
    if (!vector)
        exit(1);
    return vector;
}

static void exchange_halos(double *vector)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(vector, (int)plane, MPI_DOUBLE, below, 0, stack, &requests[0]);
    MPI_Irecv(vector + plane + cells, (int)plane, MPI_DOUBLE, above, 1, stack, &requests[1]);
    MPI_Isend(vector + plane, (int)plane, MPI_DOUBLE, below, 1, stack, &requests[2]);
    MPI_Isend(vector + cells, (int)plane, MPI_DOUBLE, above, 0, stack, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static __attribute__((noinline)) void multiply(double *result, double *vector)
{
    exchange_halos(vector);
#pragma omp parallel for collapse(2)
    for (long z = 1; z <= edge; z++)
        for (long y = 0; y < edge; y++)
            for (long x = 0, i = z * plane + y * edge; x < edge; x++, i++)
                result[i] = 6 * vector[i] - vector[i - plane] - vector[i + plane] - (x ? vector[i - 1] : 0) -
                            (x + 1 < edge ? vector[i + 1] : 0) - (y ? vector[i - edge] : 0) -
                            (y + 1 < edge ? vector[i + edge] : 0);
}

static __attribute__((noinline)) double dot(const double *one, const double *other)
{
    double own = 0, all;
#pragma omp parallel for reduction(+ : own)
    for (long i = plane; i < plane + cells; i++)
        own += one[i] * other[i];
    MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, stack);
    return all;
}

static __attribute__((noinline)) void combine(double *result, const double *one, double factor,
                                              const double *other)
{
#pragma omp parallel for
    for (long i = plane; i < plane + cells; i++)
        result[i] = one[i] + factor * other[i];
}

/* Starts anew whenever it has converged, so that any number of steps is real work. */
static __attribute__((noinline)) double solve(long steps)
{
    double *solution = new_vector(), *residual = new_vector(), *direction = new_vector(),
           *product = new_vector();
    double error = 0;
    for (long step = 0; step < steps; step++) {
        if (error < 1e-12) {
            for (long i = plane; i < plane + cells; i++)
                solution[i] = 0, residual[i] = direction[i] = 1;
            error = dot(residual, residual);
        }
        multiply(product, direction);
        double length = error / dot(direction, product), before = error;
        combine(solution, solution, length, direction);
        combine(residual, residual, -length, product);
        error = dot(residual, residual);
        combine(direction, residual, error / before, direction);
    }
    double norm = dot(solution, solution);
    free(solution), free(residual), free(direction), free(product);
    return norm;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int provided, ranks, rank, periodic = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, 0, &stack);
    MPI_Cart_shift(stack, 0, 1, &below, &above);
    MPI_Comm_rank(stack, &rank);
    edge = strtol(argv[1], NULL, 10), plane = edge * edge, cells = plane * edge;
    double norm = solve(strtol(argv[2], NULL, 10));
    if (rank == 0)
        printf("%.6e\n", norm);
    MPI_Finalize();
    return 0;
}
