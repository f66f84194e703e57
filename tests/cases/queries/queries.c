/* The queries about the team answer for each thread. */
#include "tests/cases/case.h"

static void check_position(int me, int team, int level)
{
    CHECK(omp_get_num_threads() == team && omp_in_parallel() == level);
    CHECK(omp_get_level() == level && omp_get_active_level() == level);
    CHECK(omp_get_ancestor_thread_num(0) == 0 && omp_get_team_size(0) == 1);
    CHECK(omp_get_ancestor_thread_num(level) == me && omp_get_team_size(level) == team);
    CHECK(omp_get_ancestor_thread_num(level + 1) == -1 && omp_get_team_size(level + 1) == -1);
    CHECK(omp_get_ancestor_thread_num(-1) == -1 && omp_get_team_size(-1) == -1);
}

static void call(bool full)
{
    int team = omp_get_max_threads(), seen[MAX_TEAM] = {0};
#pragma omp parallel
    {
        count(&seen[omp_get_thread_num()]);
        if (full)
            check_position(omp_get_thread_num(), team, 1);
    }
    CHECK(check_and_clear(seen, team, 1) && omp_get_thread_num() == 0);
    check_position(0, 1, 0);
}

int main(void)
{
    return run_case(call);
}
