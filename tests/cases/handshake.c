/* Two loop iterations wait for each other by hand, as threaded BLAS kernels do. It hangs unless both can run.
 */
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

int main(void)
{
    static atomic_int reached[2];
    for (int step = 1; step <= 20000; step++) {
#pragma omp parallel for num_threads(2) schedule(static, 1)
        for (int i = 0; i < 2; i++) {
            reached[i] = step;
            while (reached[1 - i] < step)
                sched_yield();
        }
    }
    puts("ok");
}
