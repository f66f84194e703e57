/* After its regions, the program opens as many files as its limit allows. */
#include <sys/resource.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    struct rlimit limit;
    make_calls(checked_region);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (rlim_t fd = STDERR_FILENO + 1; fd < limit.rlim_cur; fd++)
        CHECK(dup(STDIN_FILENO) == (int)fd);
    return run_case(checked_region);
}
