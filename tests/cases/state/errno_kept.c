/* errno passes into a region, through its barriers and out of it, as the runtimes leave it alone. */
#include <errno.h>

#include "tests/cases/case.h"

/* The runtime's own waits may leave these behind. */
static bool kept(int value)
{
    return errno == value || errno == EAGAIN || errno == EINTR;
}

static void call(bool full)
{
    static int calls;
    calls++;
    errno = 1000;
#pragma omp parallel
    {
        int me = omp_get_thread_num();
        CHECK(me > 0 || calls == 1 || kept(1000));
        errno = 2000 + me;
        if (full) {
#pragma omp barrier
            CHECK(kept(2000 + me));
        }
    }
    CHECK(kept(2000));
}

int main(void)
{
    return run_case(call);
}
