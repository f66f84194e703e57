/* A taskloop runs each iteration once. */
#include "tests/cases/case.h"

#define SIZE 64

static void call(bool awkward)
{
    static int hits[SIZE];
#pragma omp parallel
    if (awkward) {
#pragma omp taskloop grainsize(5)
        for (long i = 0; i < SIZE; i++)
            count(&hits[i]);
    }
    CHECK(take_all(hits, SIZE, awkward ? omp_get_max_threads() : 0));
}

int main(void)
{
    return run_case(call);
}
