/* Shares free what others allocated, which goes through an allocator's per-thread caches. */
#include <string.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    char *blocks[MAX_TEAM];
#pragma omp parallel
    for (size_t size = 8; size < (awkward ? 1 << 20 : 9); size *= 4) {
        int me = omp_get_thread_num(), next = awkward ? (me + 1) % omp_get_num_threads() : me;
        CHECK((blocks[me] = malloc(size)));
        memset(blocks[me], me, size);
        if (awkward) {
#pragma omp barrier
        }
        CHECK(blocks[next][size - 1] == next);
        free(blocks[next]);
        if (awkward) {
#pragma omp barrier
        }
    }
}

int main(void)
{
    return run_case(call);
}
