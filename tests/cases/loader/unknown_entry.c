/* Calls an entry point that regul does not know, and whose answer comes from the runtime's own team. */
#include <string.h>

#include "tests/cases/case.h"

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        char found[32], expected[32];
        omp_capture_affinity(found, sizeof found, "%n of %N at %L");
        snprintf(expected, sizeof expected, "%d of %d at 1", omp_get_thread_num(), omp_get_max_threads());
        CHECK(strcmp(found, expected) == 0);
    }
}

int main(void)
{
    return run_case(call);
}
