/* Each thread blocks a signal of its own by a bare system call, once it has looked at its mask that way. */
#include <signal.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

static unsigned long change_mask(int how, unsigned long mask)
{
    unsigned long before;
    CHECK(syscall(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask) == 0);
    return before;
}

static void call(bool awkward)
{
    static bool looked;
#pragma omp parallel
    if (awkward) {
        unsigned long mine = looked ? 1UL << (SIGRTMIN + omp_get_thread_num()) : 0;
        unsigned long before = change_mask(SIG_BLOCK, mine);
#pragma omp barrier
        CHECK(!looked || change_mask(SIG_SETMASK, before) == (before | mine));
    }
    looked |= awkward;
}

int main(void)
{
    return run_case(call);
}
