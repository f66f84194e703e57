/* The program ends its workers, and then makes a call that needs a process with one thread. */
#include <sched.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    make_calls(checked_region);
    CHECK(omp_pause_resource_all(omp_pause_hard) == 0);
    usleep(50000); /* the kernel counts a thread for a moment after it has been joined */
    CHECK(unshare(CLONE_VM) == 0);
    return run_case(checked_region);
}
