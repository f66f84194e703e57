/* Each thread number keeps one thread id of the kernel's, which no other has. */
#include <sys/syscall.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    static long ids[MAX_TEAM];
#pragma omp parallel
    if (awkward) {
        int me = omp_get_thread_num();
        long id = syscall(SYS_gettid);
        CHECK(!ids[me] || ids[me] == id);
        ids[me] = id;
#pragma omp barrier
        CHECK(me == 0 ? id == getpid() : id != ids[me - 1]);
    }
}

int main(void)
{
    return run_case(call);
}
