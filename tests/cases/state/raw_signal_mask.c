/* Each thread blocks a signal of its own through syscall(), and must find only that one added to its mask. */
#include <signal.h>
#include <sys/syscall.h>

#include "tests/cases/case.h"

static unsigned long change_mask(int how, unsigned long mask)
{
    unsigned long before;
    CHECK(syscall(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask) == 0);
    return before;
}

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        unsigned long mine = 1UL << (SIGRTMIN + omp_get_thread_num());
        unsigned long before = change_mask(SIG_BLOCK, mine);
#pragma omp barrier
        CHECK(change_mask(SIG_SETMASK, before) == (before | mine));
    }
}

int main(void)
{
    return run_case(call);
}
