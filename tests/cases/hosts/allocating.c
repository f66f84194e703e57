/* Shares free what others allocated, which goes through an allocator's per-thread caches. */
#include <string.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    char *blocks[MAX_TEAM];
#pragma omp parallel
    for (size_t size = 8; size < (full ? 1 << 20 : 9); size *= 4) {
        int me = omp_get_thread_num(), next = full ? (me + 1) % omp_get_num_threads() : me;
        CHECK((blocks[me] = malloc(size)));
        memset(blocks[me], me, size);
        if (full) {
#pragma omp barrier
        }
        CHECK(blocks[next][size - 1] == next);
        free(blocks[next]);
        if (full) {
#pragma omp barrier
        }
    }
}

int main(void)
{
    return run_case(call);
}
