/* Two loop iterations wait for each other in a polling loop, as threaded BLAS kernels do. The program
 * hangs unless both can make progress. */
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static atomic_int reached[2];
    int steps = argc > 1 ? atoi(argv[1]) : 20000;
    for (int step = 1; step <= steps; step++) {
#pragma omp parallel for num_threads(2) schedule(static, 1)
        for (int i = 0; i < 2; i++) {
            reached[i] = step;
            while (reached[1 - i] < step)
                sched_yield();
        }
    }
    puts("ok");
}
