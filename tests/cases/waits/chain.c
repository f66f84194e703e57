/* After a barrier, each thread polls until the next one has finished, so they end in reverse order. */
#include <stdatomic.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    atomic_int turn = omp_get_max_threads() - 1;
#pragma omp parallel
    if (full) {
        int me = omp_get_thread_num();
#pragma omp barrier
        while (turn != me)
            usleep(50);
        turn--;
#pragma omp barrier
        CHECK(turn == -1 && omp_get_thread_num() == me);
    }
}

int main(void)
{
    return run_case(call);
}
