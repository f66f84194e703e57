/* The program has the runtime end its threads between two calls. */
#include "tests/cases/case.h"

static _Thread_local int owner;

static void call(bool full)
{
    int seen[MAX_TEAM] = {0};
    if (full)
        omp_pause_resource_all(omp_pause_soft);
#pragma omp parallel
    {
        owner = omp_get_thread_num();
        if (full) {
#pragma omp barrier
        }
        count(&seen[owner]);
    }
    CHECK(check_and_clear(seen, omp_get_max_threads(), 1));
}

int main(void)
{
    return run_case(call);
}
