/* Tasks add to the reductions of a region and of a taskgroup. GCC starts such a region through
 * GOMP_parallel_reductions. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int total = 0;
#pragma omp parallel reduction(task, + : total)
    if (full) {
        int grouped = 0;
#pragma omp taskgroup task_reduction(+ : grouped)
        for (int i = 1; i <= 4; i++) {
#pragma omp task in_reduction(+ : grouped)
            grouped += i;
        }
#pragma omp task in_reduction(+ : total)
        total += grouped;
    }
    CHECK(total == (full ? 10 * omp_get_max_threads() : 0));
}

int main(void)
{
    return run_case(call);
}
