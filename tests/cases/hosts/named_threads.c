/* A program that calls prctl outside its regions is carried, until a region names its own threads. */
#include <string.h>
#include <sys/prctl.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    static int awkward_calls;
    awkward_calls += awkward;
#pragma omp parallel
    if (awkward) {
        char own[16], found[16];
        snprintf(own, sizeof own, "share %d", omp_get_thread_num());
        prctl(PR_SET_NAME, own);
#pragma omp barrier
        prctl(PR_GET_NAME, found);
        CHECK(awkward_calls == 1 || strcmp(own, found) == 0);
    }
}

int main(void)
{
    CHECK(prctl(PR_SET_NAME, "main") == 0);
    return run_case(call);
}
