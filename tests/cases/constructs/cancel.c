/* Cancelling a loop or a region stops the other threads. Needs OMP_CANCELLATION=true. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int after_loop = 0, after_region = 0;
    CHECK(omp_get_cancellation());
#pragma omp parallel
    if (full) {
#pragma omp for schedule(static, 1)
        for (int i = 0; i < 1000000; i++) {
#pragma omp cancel for if (i == 1)
            usleep(100);
#pragma omp cancellation point for
        }
        count(&after_loop);
        if (omp_get_thread_num() == 1) {
            while (__atomic_load_n(&after_loop, __ATOMIC_SEQ_CST) < omp_get_num_threads())
                usleep(100);
#pragma omp cancel parallel
        }
#pragma omp barrier
        count(&after_region);
    }
    CHECK(after_loop == (full ? omp_get_max_threads() : 0) && after_region == 0);
}

int main(void)
{
    return run_case(call);
}
