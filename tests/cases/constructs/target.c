/* A target region that falls back to the host runs inside a share, and starts a region of its own. */
#include "tests/cases/case.h"

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        int sum = 0, me = omp_get_thread_num();
#pragma omp target map(tofrom : sum)
#pragma omp parallel for reduction(+ : sum) schedule(dynamic) num_threads(2)
        for (int i = 1; i <= 10; i++)
            sum += i;
        CHECK(sum == 55 && omp_get_thread_num() == me);
    }
}

int main(void)
{
    return run_case(call);
}
