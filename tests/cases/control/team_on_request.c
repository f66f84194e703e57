/* For each byte of input, calls a region of two threads many times, and prints the size of its last team. */
#include <omp.h>
#include <stdio.h>

int main(void)
{
    while (getchar() != EOF) {
        int team = 0;
        for (int call = 0; call < 20; call++) {
#pragma omp parallel num_threads(2)
            if (omp_get_thread_num() == 0)
                team = omp_get_num_threads();
        }
        printf("%d\n", team);
        fflush(stdout);
    }
}
