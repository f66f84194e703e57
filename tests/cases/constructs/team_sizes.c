/* One region is called with teams of changing size. libgomp ends the spare threads when a team shrinks. */
#include "tests/cases/case.h"

static _Thread_local int owner;

static void region(int asked, bool parallel)
{
    int team = parallel ? asked : 1, seen[MAX_TEAM] = {0};
#pragma omp parallel num_threads(asked) if (parallel)
    {
        owner = omp_get_thread_num();
#pragma omp barrier
        CHECK(omp_get_num_threads() == team && omp_in_parallel() == (team > 1));
        count(&seen[owner]);
    }
    CHECK(check_and_clear(seen, team, 1));
}

static void call(bool full)
{
    int team = omp_get_max_threads();
    const int sizes[] = {team + 3, 2, team + 3, 1, team, 2};
    region(team, true);
    for (int i = 0; full && i < 6 * 5; i++)
        region(sizes[i / 5], i % 5 != 3);
}

int main(void)
{
    return run_case(call);
}
