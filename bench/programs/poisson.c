/* Conjugate gradients for Poisson's equation on a square, with five short regions in each step. It prints
 * the residual to few digits, since the order of a sum depends on the team. Usage: poisson EDGE STEPS */
#include <stdio.h>
#include <stdlib.h>

#define STEPS_PER_SOLVE 50

static long edge, width, cells;

/* A vector has a border of zeros. */
static double *new_vector(void)
{
    double *vector = calloc(cells, sizeof *vector);
    if (!vector)
        exit(1);
    return vector;
}

static __attribute__((noinline)) void multiply(double *result, const double *vector)
{
#pragma omp parallel for
    for (long y = 1; y <= edge; y++)
        for (long i = y * width + 1; i <= y * width + edge; i++)
            result[i] = 4 * vector[i] - vector[i - 1] - vector[i + 1] - vector[i - width] - vector[i + width];
}

static __attribute__((noinline)) double dot(const double *one, const double *other)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long i = 0; i < cells; i++)
        sum += one[i] * other[i];
    return sum;
}

static __attribute__((noinline)) void advance(double *x, double *residual, double length,
                                              const double *direction, const double *product)
{
#pragma omp parallel for
    for (long i = 0; i < cells; i++) {
        x[i] += length * direction[i];
        residual[i] -= length * product[i];
    }
}

static __attribute__((noinline)) void turn(double *direction, const double *residual, double kept)
{
#pragma omp parallel for
    for (long i = 0; i < cells; i++)
        direction[i] = residual[i] + kept * direction[i];
}

static double solve(double *x, double *residual, double *direction, double *product)
{
    for (long y = 1; y <= edge; y++)
        for (long i = y * width + 1; i <= y * width + edge; i++) {
            x[i] = 0;
            residual[i] = direction[i] = 1;
        }
    double norm = dot(residual, residual);
    for (int step = 0; step < STEPS_PER_SOLVE; step++) {
        multiply(product, direction);
        advance(x, residual, norm / dot(direction, product), direction, product);
        double last_norm = norm;
        norm = dot(residual, residual);
        turn(direction, residual, norm / last_norm);
    }
    return norm;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    edge = atol(argv[1]);
    width = edge + 2;
    cells = width * width;
    double *x = new_vector(), *residual = new_vector(), *direction = new_vector(), *product = new_vector(),
           norm = 0;
    for (long steps = atol(argv[2]); steps > 0; steps -= STEPS_PER_SOLVE)
        norm = solve(x, residual, direction, product);
    printf("%.4g\n", norm);
    free(x);
    free(residual);
    free(direction);
    free(product);
}
