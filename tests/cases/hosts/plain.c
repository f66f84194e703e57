/* Nothing awkward: the test supplies that. */
#include "tests/cases/hosts/region.h"

int main(void)
{
    return run_case(checked_region);
}
