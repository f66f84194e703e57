/* Once the region is carried, the program lowers its address space limit so that no thread can be created.
 * Its shares then poll until all have arrived. */
#include <sys/resource.h>

#include "tests/cases/limits/memory.h"

static void call(bool full)
{
    int arrived = 0;
    if (full) {
        rlim_t limit = (memory_now().mapped_kb + 512) * 1024;
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, RLIM_INFINITY}) == 0);
    }
#pragma omp parallel
    {
        count(&arrived);
        while (full && __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < omp_get_num_threads())
            usleep(100);
    }
}

int main(void)
{
    call(false);
    return run_case(call);
}
