/* A nestable lock belongs to one task: not to another share, nor to the task that started the region. */
#include "tests/cases/case.h"

static void call(bool full)
{
    omp_nest_lock_t inside, outside;
    omp_init_nest_lock(&inside);
    omp_init_nest_lock(&outside);
    omp_set_nest_lock(&outside);
#pragma omp parallel
    if (full) {
        bool holds = omp_get_thread_num() == 1;
        if (holds)
            omp_set_nest_lock(&inside);
#pragma omp barrier
        CHECK(omp_test_nest_lock(&inside) == (holds ? 2 : 0));
#ifndef __clang__ /* libomp ties a lock to the thread */
        CHECK(omp_test_nest_lock(&outside) == 0);
#endif
#pragma omp barrier
        for (int depth = holds ? 2 : 0; depth > 0; depth--)
            omp_unset_nest_lock(&inside);
    }
    omp_unset_nest_lock(&outside);
    omp_destroy_nest_lock(&inside);
    omp_destroy_nest_lock(&outside);
}

int main(void)
{
    return run_case(call);
}
