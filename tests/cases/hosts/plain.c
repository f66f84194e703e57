/* An ordinary OpenMP program, for tests that vary its environment. */
#include "tests/cases/hosts/region.h"

int main(void)
{
    return run_case(checked_region);
}
