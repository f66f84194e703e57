/* An inner region has a team, barriers and loops of its own: of one thread, or of two if nesting is on. */
#include "tests/cases/case.h"

static void inner(int outer, int outer_team)
{
    int team = omp_get_max_active_levels() > 1 ? 2 : 1, hits[10] = {0}, singles = 0;
#pragma omp parallel num_threads(2)
    {
        CHECK(omp_get_num_threads() == team && omp_get_thread_num() < team && omp_in_parallel());
        CHECK(omp_get_level() == 2 && omp_get_active_level() == team);
        CHECK(omp_get_ancestor_thread_num(1) == outer && omp_get_team_size(1) == outer_team);
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 10; i++)
            count(&hits[i]);
#pragma omp single
        singles++;
    }
    CHECK(check_and_clear(hits, 10, 1) && singles == 1 && omp_get_thread_num() == outer);
}

static void call(bool full)
{
    int hits[5] = {0};
#pragma omp parallel
    if (full) {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 5; i++) {
            inner(omp_get_thread_num(), omp_get_num_threads());
            count(&hits[i]);
        }
        if (omp_get_thread_num() == 1)
            inner(1, omp_get_num_threads());
    }
    CHECK(check_and_clear(hits, 5, full));
}

int main(void)
{
    return run_case(call);
}
