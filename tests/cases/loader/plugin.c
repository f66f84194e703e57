/* A plugin that sets its own team's size, and can call another plugin from inside its region. */
#include "tests/cases/hosts/region.h"

int plugin_team(int team)
{
    if (team)
        omp_set_num_threads(team);
    return omp_get_max_threads();
}

/* This compiles to a tail call, so the return address that regul sees is in the caller's object. */
int plugin_thread_num(void)
{
    return omp_get_thread_num();
}

void plugin_run(void)
{
    make_calls(checked_region);
}

/* To another runtime, the threads of this region are in no region at all. */
void plugin_visit(int (*other_thread_num)(void))
{
    for (int calls = 10 + quick_calls() / 10; calls > 0; calls--) {
#pragma omp parallel
        {
            int me = omp_get_thread_num();
#pragma omp barrier
            CHECK(other_thread_num() == 0 && omp_get_thread_num() == me);
        }
    }
}
