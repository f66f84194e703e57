/* A setting changed inside a region belongs to that thread, and ends with the region. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int team = omp_get_max_threads();
#pragma omp parallel
    if (full) {
        int mine = 20 + omp_get_thread_num(), chunk;
        omp_sched_t kind;
        CHECK(omp_get_max_threads() == team);
        omp_set_num_threads(mine);
        omp_set_schedule(omp_sched_guided, mine);
#pragma omp barrier
        omp_get_schedule(&kind, &chunk);
        CHECK(omp_get_max_threads() == mine && chunk == mine);
    }
    CHECK(omp_get_max_threads() == team);
}

int main(void)
{
    return run_case(call);
}
