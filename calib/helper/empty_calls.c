/* Prints the nanoseconds for a call of an empty region. 'regul calibrate' runs it under libregul.so, once for
 * each way to fold. It is a separate program because regul's thread-local data would rule out carry. */
#include <stdio.h>
#include <stdlib.h>

#include "libregul/base/util.h"

enum {
    BATCHES = 30,
    CALLS = 8
};

static double time_batch_ns(void)
{
    int64_t start_ns = regul_now_ns(), elapsed_ns = 0, calls = 0;
    for (; elapsed_ns < 5 * REGUL_MS; elapsed_ns = regul_now_ns() - start_ns) {
        for (int i = 0; i < CALLS; i++, calls++) {
#pragma omp parallel
            __asm__ volatile("");
        }
    }
    return (double)elapsed_ns / calls;
}

int main(void)
{
    /* The fastest batch is the one that neither starting the threads nor other work disturbed. */
    int64_t deadline_ns = regul_now_ns() + 400 * REGUL_MS;
    double least_ns = time_batch_ns();
    for (int batch = 1; batch < BATCHES && regul_now_ns() < deadline_ns; batch++) {
        double call_ns = time_batch_ns();
        least_ns = MIN(least_ns, call_ns);
    }
    printf("%.1f\n", least_ns);
    return EXIT_SUCCESS;
}
