/* A debugger stops the last share of a folded region in 'landmark', and reads its argument. */
#include "tests/cases/case.h"

__attribute__((noinline)) static void landmark(int share)
{
    CHECK(share == omp_get_thread_num());
}

static void call(bool awkward)
{
#pragma omp parallel
    if (awkward) {
#pragma omp barrier
        if (omp_get_thread_num() == omp_get_num_threads() - 1)
            landmark(omp_get_thread_num());
    }
}

int main(void)
{
    return run_case(call);
}
