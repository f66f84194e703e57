/* A lock that is held across a barrier keeps the others out until its holder goes on. */
#include "tests/cases/case.h"

static void call(bool full)
{
    static int turn;
    int team = omp_get_max_threads(), holder = full && turn++ % 2 ? team - 1 : 0, visits = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel
    if (full) {
        bool holds = omp_get_thread_num() == holder;
        if (holds)
            omp_set_lock(&lock);
#pragma omp barrier
        CHECK(holds || !omp_test_lock(&lock));
#pragma omp barrier
        if (!holds)
            omp_set_lock(&lock);
        CHECK(holds == (visits++ == 0));
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
    CHECK(visits == (full ? team : 0));
}

int main(void)
{
    return run_case(call);
}
