/* One thread's private values reach all the others, from its own stack. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int runs = 0;
#pragma omp parallel
    for (int round = 1; full && round <= 5; round++) {
        int values[32] = {0};
#pragma omp single copyprivate(values)
        values[0] = values[31] = ++runs;
        CHECK(values[0] == round && values[31] == round);
    }
}

int main(void)
{
    return run_case(call);
}
