/* Between regions, open gives the lowest free descriptor, as a program that redirects its output assumes. */
#include <fcntl.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    make_calls(checked_region);
    for (double end = omp_get_wtime() + 0.6; omp_get_wtime() < end;)
        CHECK(close(0) == 0 && open("/", O_PATH) == 0 && dup(0) == 3 && close(3) == 0);
    puts("ok");
}
