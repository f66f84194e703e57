/* Once its team exists, the program lowers its address space limit, so regul can create no stack or
 * thread. */
#include <sys/resource.h>

#include "tests/cases/limits/memory.h"

static void call(bool full)
{
    int seen[MAX_TEAM] = {0};
#pragma omp parallel
    {
        if (full) {
#pragma omp barrier
        }
        count(&seen[omp_get_thread_num()]);
    }
    CHECK(check_and_clear(seen, omp_get_max_threads(), 1));
}

int main(void)
{
    call(false);
    rlim_t limit = (memory_now().mapped_kb + 512) * 1024;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    return run_case(call);
}
