/* A solver that is one long region, with a barrier after each short step. */
#include <stdio.h>

#define CELLS 4096
#ifndef STEPS
#define STEPS 100000
#endif

static double cells[2][CELLS + 2];

int main(void)
{
    cells[0][0] = cells[1][0] = 1;
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
        const double *from = cells[step % 2];
        double *to = cells[!(step % 2)];
#pragma omp for
        for (int i = 1; i <= CELLS; i++)
            to[i] = (from[i - 1] + 1e-9) / (2 + from[i]) + from[i + 1] / (3 + from[i]);
    }
    printf("%.12f\n", cells[0][5]);
}
