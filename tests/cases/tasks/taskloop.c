/* A taskloop runs each iteration once. */
#include "tests/cases/case.h"

#define SIZE 64

static void call(bool full)
{
    static int hits[SIZE];
#pragma omp parallel
    if (full) {
#pragma omp taskloop grainsize(5)
        for (long i = 0; i < SIZE; i++)
            count(&hits[i]);
    }
    CHECK(check_and_clear(hits, SIZE, full ? omp_get_max_threads() : 0));
}

int main(void)
{
    return run_case(call);
}
