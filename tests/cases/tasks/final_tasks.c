/* A task knows whether it is final. */
#include "tests/cases/case.h"

static void call(bool full)
{
#pragma omp parallel
    if (full) {
#pragma omp task final(1)
        {
            CHECK(omp_in_final());
#pragma omp task
            CHECK(omp_in_final());
        }
#pragma omp task
        CHECK(!omp_in_final());
        CHECK(!omp_in_final());
    }
}

int main(void)
{
    return run_case(call);
}
