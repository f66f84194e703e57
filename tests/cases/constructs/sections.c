/* Each section runs once, and the last one sets a lastprivate. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int hits[4] = {0}, last = 0;
#pragma omp parallel
    if (full) {
#pragma omp sections nowait
        {
            count(&hits[0]);
        }
#pragma omp sections lastprivate(last)
        {
            count(&hits[1]);
#pragma omp section
            count(&hits[2]);
#pragma omp section
            count(&hits[last = 3]);
        }
        CHECK(last == 3 && hits[1] && hits[2] && hits[3]);
    }
    CHECK(check_and_clear(hits, 4, full));
}

int main(void)
{
    return run_case(call);
}
