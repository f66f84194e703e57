/* Calls an entry point that regul cannot know. */
#include "tests/cases/case.h"

int ENTRY_POINT(void);

static void call(bool awkward)
{
    int total = 0;
#pragma omp parallel reduction(+ : total)
    total += awkward ? ENTRY_POINT() : 1;
    CHECK(total == omp_get_max_threads());
}

int main(void)
{
    return run_case(call);
}
