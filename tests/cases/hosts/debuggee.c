/* A program for gdb, which stops the last share of a folded region in 'landmark' and prints its stack. */
#include "tests/cases/case.h"

__attribute__((noinline)) static void landmark(int share)
{
    CHECK(share == omp_get_thread_num());
}

static void call(bool full)
{
#pragma omp parallel
    if (full) {
#pragma omp barrier
        if (omp_get_thread_num() == omp_get_num_threads() - 1)
            landmark(omp_get_thread_num());
    }
}

int main(void)
{
    return run_case(call);
}
