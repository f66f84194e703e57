/* A token goes round the team backwards, and each thread yields until it comes, as in OpenBLAS. In a full
 * call one thread goes home while the others are yielding. */
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

#define LAPS 2

static void call(bool full)
{
    atomic_int token = 0;
#pragma omp parallel
    {
        int me = omp_get_thread_num(), size = omp_get_num_threads();
        for (int lap = 0; lap < LAPS; lap++) {
            while (token != lap * size + size - 1 - me)
                CHECK(sched_yield() == 0);
            if (full && lap == 1 && me == size - 1)
                usleep(100);
            token++;
        }
#pragma omp barrier
        CHECK(token == LAPS * size && omp_get_thread_num() == me);
    }
}

int main(void)
{
    return run_case(call);
}
