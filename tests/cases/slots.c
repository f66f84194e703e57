/* Each expected thread fills one array element inside the region, and the elements are summed outside it.
 * A smaller team than omp_get_max_threads promised would leave stale elements. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int team = omp_get_max_threads();
    long slot[team], steps = argc > 1 ? atol(argv[1]) : 200000;
    for (long step = 0; step < steps; step++) {
#pragma omp parallel
        {
            long sum = 0;
#pragma omp for nowait
            for (int i = 0; i < 64; i++)
                sum += step;
            slot[omp_get_thread_num()] = sum;
        }
        long total = 0;
        for (int t = 0; t < team; t++) {
            total += slot[t];
            slot[t] = -1;
        }
        if (total != 64 * step) {
            printf("step %ld: got %ld, expected %ld\n", step, total, 64 * step);
            return 1;
        }
    }
    puts("ok");
}
