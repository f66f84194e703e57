/* Each thread number keeps the same kernel thread id, which no other thread number has. */
#include <sys/syscall.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    static long ids[MAX_TEAM];
#pragma omp parallel
    if (full) {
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
