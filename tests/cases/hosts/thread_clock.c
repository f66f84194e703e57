/* Each thread's CPU clock only goes forward. */
#include <time.h>

#include "tests/cases/case.h"

static long last_ns[MAX_TEAM];

static void call(bool full)
{
    (void)full;
#pragma omp parallel
    {
        struct timespec now;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
        long now_ns = now.tv_sec * 1000000000 + now.tv_nsec;
        CHECK(now_ns >= last_ns[omp_get_thread_num()]);
        last_ns[omp_get_thread_num()] = now_ns;
    }
}

int main(void)
{
    return run_case(call);
}
