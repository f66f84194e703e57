/* When the region is already carried, the program may map almost nothing more. Then its threads wait by hand.
 */
#include <sys/resource.h>

#include "tests/cases/hosts/memory.h"

static void call(bool awkward)
{
    int arrived = 0;
    if (awkward) {
        rlim_t limit = (memory_now().mapped_kb + 512) * 1024;
        CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, RLIM_INFINITY}) == 0);
    }
#pragma omp parallel
    {
        count(&arrived);
        while (awkward && __atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < omp_get_num_threads())
            usleep(100);
    }
}

int main(void)
{
    call(false);
    return run_case(call);
}
