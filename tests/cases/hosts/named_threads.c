/* A program that calls prctl outside its regions is still carried. When its shares name their threads,
 * each reads its own name back. */
#include <string.h>
#include <sys/prctl.h>

#include "tests/cases/case.h"

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        char own[16], found[16];
        snprintf(own, sizeof own, "share %d", omp_get_thread_num());
        prctl(PR_SET_NAME, own);
#pragma omp barrier
        prctl(PR_GET_NAME, found);
        CHECK(strcmp(own, found) == 0);
    }
}

int main(void)
{
    CHECK(prctl(PR_SET_NAME, "main") == 0);
    return run_case(call);
}
