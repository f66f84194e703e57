/* Prints "started" after its first calls, and then runs regions until its input ends. */
#include <poll.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    make_calls(checked_region);
    puts("started");
    fflush(stdout);
    for (struct pollfd input = {.events = POLLIN}; poll(&input, 1, 0) <= 0;)
        for (int i = 0; i < 20; i++)
            checked_region(true);
    return run_case(checked_region);
}
