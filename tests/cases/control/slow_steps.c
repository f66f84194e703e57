/* slow_steps STEPS: one long call whose barriers come as slowly as those of threads that spin for each other
 * on shared cores. It sleeps instead, so that it does not depend on the machine's load. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int steps = argc > 1 ? atoi(argv[1]) : 0, done = 0;
#pragma omp parallel
    for (int step = 0; step < steps; step++) {
        usleep(15000);
#pragma omp master
        done++;
#pragma omp barrier
    }
    printf("%d\n", done);
}
