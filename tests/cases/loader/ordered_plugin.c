/* A plugin with an orphaned ordered loop, a construct that carry leaves to the runtime. */
#include "tests/cases/case.h"

void run_in_order(int *next, int size)
{
#pragma omp for ordered schedule(static, 1)
    for (int i = 0; i < size; i++) {
#pragma omp ordered
        CHECK((*next)++ == i);
    }
}
