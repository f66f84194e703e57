/* Four regions that calibration never runs. Each feeds the simulated counter with the bytes that it moves
 * from and to memory: as STREAM counts them, and a whole cache line for a random access. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/programs/compute.h"
#include "tests/cases/counters/fed_counter.h"

enum {
    CALLS = 60,
    SIDE = 4000,
    CELLS = SIDE * SIDE,
    ROWS = 1500000,
    ROW_ENTRIES = 12,
    ENTRIES = ROWS * ROW_ENTRIES,
    BAND = 2000,
    PICKS = 1000000,
    COMPUTE_STEPS = 10000,
};

static double grids[2][CELLS], entries[ENTRIES], vector[ROWS], product[ROWS];
static int columns[ENTRIES], row_starts[ROWS + 1], picks[PICKS];

__attribute__((noinline)) static double stencil(int call)
{
    const double *from = grids[call % 2];
    double *to = grids[1 - call % 2];
#pragma omp parallel for
    for (int row = 1; row < SIDE - 1; row++) {
        for (int at = row * SIDE + 1; at < (row + 1) * SIDE - 1; at++)
            to[at] = 0.25 * (from[at - SIDE] + from[at - 1] + from[at + 1] + from[at + SIDE]);
        fed_bytes += 2 * sizeof(double) * SIDE;
    }
    return to[CELLS / 2 + SIDE / 2];
}

__attribute__((noinline)) static double sparse_product(int call)
{
#pragma omp parallel for
    for (int row = 0; row < ROWS; row++) {
        double sum = 0;
        for (int at = row_starts[row]; at < row_starts[row + 1]; at++)
            sum += entries[at] * vector[columns[at]];
        product[row] = sum;
        fed_bytes += (ROW_ENTRIES + 1) * (sizeof(double) + sizeof(int)) + sizeof(double);
    }
    return product[call];
}

__attribute__((noinline)) static double random_gather(int call)
{
    long sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < PICKS; i++) {
        sum += (long)grids[i % 2][(picks[i] + call * SIDE) % CELLS];
        fed_bytes += 64 + sizeof(int);
    }
    return sum;
}

__attribute__((noinline)) static double pure_compute(int call)
{
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < COMPUTE_STEPS; i++)
        sum += compute_step(call + i);
    return sum % 1000;
}

static void fill(void)
{
    unsigned short seed[3] = {1};
    for (int at = 0; at < CELLS; at++)
        grids[0][at] = grids[1][at] = 1 + at % 7;
    for (int row = 0; row < ROWS; row++) {
        vector[row] = product[row] = row % 5;
        row_starts[row + 1] = (row + 1) * ROW_ENTRIES;
    }
    for (int at = 0; at < ENTRIES; at++) {
        entries[at] = at % 3;
        columns[at] = (at / ROW_ENTRIES + nrand48(seed) % BAND) % ROWS;
    }
    for (int i = 0; i < PICKS; i++)
        picks[i] = nrand48(seed) % CELLS;
}

int main(void)
{
    double (*const kernels[])(int) = {stencil, sparse_product, random_gather, pure_compute};
    publish_fed_counter();
    fill();
    for (size_t kernel = 0; kernel < sizeof kernels / sizeof kernels[0]; kernel++) {
        double sum = 0;
        for (int call = 0; call < CALLS; call++)
            sum += kernels[kernel](call);
        printf("%.17g\n", sum);
    }
}
