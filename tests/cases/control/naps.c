/* "naps CALLS" calls a loop of three sleeps, so that two threads have a speedup of 1.5 however busy the
 * machine is. It prints how many calls had a team of one. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int alone = 0;
    for (long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 0; calls > 0; calls--) {
#pragma omp parallel for num_threads(2)
        for (int nap = 0; nap < 3; nap++) {
            if (nap == 0)
                alone += omp_get_num_threads() == 1;
            usleep(8000);
        }
    }
    printf("%d\n", alone);
}
