/* Threadprivate and _Thread_local data keep their values and addresses, and copyin fills every copy. */
#include "tests/cases/case.h"

static int copied;
#pragma omp threadprivate(copied)
static _Thread_local long visits;

static void call(bool full)
{
    static long calls, *address[MAX_TEAM];
    copied = (int)++calls;
#pragma omp parallel copyin(copied)
    {
        int me = omp_get_thread_num();
        if (calls == 1)
            address[me] = &visits;
        visits += me + 1;
        copied += me;
        if (full) {
#pragma omp barrier
            CHECK(copied == calls + me && visits == calls * (me + 1) && address[me] == &visits);
        }
    }
    CHECK(copied == calls && visits == calls);
}

int main(void)
{
    return run_case(call);
}
