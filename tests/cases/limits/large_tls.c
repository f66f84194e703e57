/* The program has more thread-local data than a small stack could hold. */
#include "tests/cases/hosts/region.h"

static _Thread_local volatile char data[4 << 20];

int main(void)
{
    data[0] = 1;
    return run_case(checked_region);
}
