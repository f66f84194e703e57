/* The task that waits for its creator is made by a library, and the region's own object makes none. */
#include "tests/cases/case.h"

void feed_a_task(void);

static void call(bool awkward)
{
#pragma omp parallel
    if (awkward)
        feed_a_task();
}

int main(void)
{
    return run_case(call);
}
