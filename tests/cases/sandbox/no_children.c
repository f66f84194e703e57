/* Checks that regul has left the program no child to wait for. */
#include <sys/wait.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    make_calls(checked_region);
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) < 0);
    return run_case(checked_region);
}
