/* Plain tasks get copies of their data, and are done at a taskwait, a taskgroup's end or a barrier. */
#include "tests/cases/case.h"

static int fibonacci(int n)
{
    int first = n, second = 0;
    if (n >= 2) {
#pragma omp task shared(first)
        first = fibonacci(n - 1);
#pragma omp task shared(second) if (n > 4)
        second = fibonacci(n - 2);
#pragma omp taskwait
    }
    return first + second;
}

static void copy_data(int *done)
{
    int values[40] = {[39] = 7};
#pragma omp task firstprivate(values)
    {
        CHECK(values[39]++ == 7);
        count(done);
    }
    CHECK(values[39] == 7);
    values[39] = 0;
}

static void call(bool full)
{
    int done = 0;
#pragma omp parallel
    if (full) {
        int grouped = 0;
#pragma omp taskgroup
        {
#pragma omp task shared(grouped)
            copy_data(&grouped);
#pragma omp taskyield
        }
        CHECK(grouped == 1);
        copy_data(&done);
#pragma omp single
        CHECK(fibonacci(10) == 55);
        CHECK(done == omp_get_num_threads());
    }
}

int main(void)
{
    return run_case(call);
}
