/* Ordered blocks run in the loop's order. */
#include "tests/cases/case.h"

#define SIZE 20

static void call(bool full)
{
    int next = 0;
#pragma omp parallel
    if (full) {
#pragma omp for ordered schedule(static, 1)
        for (int i = 0; i < SIZE; i++) {
#pragma omp ordered
            CHECK(next++ == i);
        }
#pragma omp for ordered schedule(dynamic, 2)
        for (int i = SIZE; i < 2 * SIZE; i++) {
#pragma omp ordered
            CHECK(next++ == i);
        }
    }
    CHECK(next == (full ? 2 * SIZE : 0));
}

int main(void)
{
    return run_case(call);
}
