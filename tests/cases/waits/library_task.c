/* A task waits for its creator, as in deferred_task.c. Here a library creates it, and the region's own
 * object has no task construct. */
#include "tests/cases/case.h"

void feed_a_task(void);

static void call(bool full)
{
#pragma omp parallel
    if (full)
        feed_a_task();
}

int main(void)
{
    return run_case(call);
}
