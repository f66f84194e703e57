/* Nobody passes a barrier early, and registers and locals survive it, also deep in a call chain. */
#include "tests/cases/case.h"

static int reached[MAX_TEAM];

__attribute__((noinline)) static double descend(int me, int team, int depth)
{
    if (depth == 0)
        return 0;
    double mine = me + depth / 4.0;
    reached[me] = depth;
#pragma omp barrier
    for (int other = 0; other < team; other++)
        CHECK(reached[other] == depth);
#pragma omp barrier
    CHECK(omp_get_thread_num() == me);
    return descend(me, team, depth - 1) + mine;
}

static void call(bool full)
{
    int team = omp_get_max_threads();
#pragma omp parallel
    if (full) {
        int me = omp_get_thread_num();
        CHECK(descend(me, team, 8) == 8 * me + 9);
    }
    if (full)
        CHECK(descend(0, 1, 2) == 0.75); /* outside a region a barrier does nothing */
}

int main(void)
{
    return run_case(call);
}
