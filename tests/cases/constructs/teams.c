/* Regions inside a league of teams on the host know their team. */
#include "tests/cases/case.h"

#define SIZE 8

static void region(int *hit, int league, int number)
{
#pragma omp parallel
    {
        CHECK(omp_get_num_teams() == league && omp_get_team_num() == number);
#pragma omp single
        count(hit);
    }
}

static void call(bool full)
{
    int hits[SIZE] = {0};
    if (!full) {
        region(hits, 1, 0);
        return;
    }
#pragma omp teams distribute num_teams(2) thread_limit(2)
    for (int i = 0; i < SIZE; i++)
        region(&hits[i], omp_get_num_teams(), omp_get_team_num());
    CHECK(check_and_clear(hits, SIZE, 1));
}

int main(void)
{
    return run_case(call);
}
