/* A schedule chosen at run time keeps its chunks, and a static one gives each chunk to a known thread. Needs
 * OMP_SCHEDULE=static,3 or monotonic:dynamic,3. */
#include "tests/cases/case.h"

#define SIZE 100
#define CHUNK 3

static void call(bool full)
{
    int owner[SIZE], compiled_owner[SIZE], size = full ? SIZE : 0;
    const char *schedule = getenv("OMP_SCHEDULE");
    bool fixed = schedule && schedule[0] == 's';
#pragma omp parallel
    if (full) {
#pragma omp for schedule(runtime)
        for (int i = 0; i < size; i++)
            owner[i] = omp_get_thread_num();
#pragma omp for schedule(static, CHUNK)
        for (int i = 0; i < size; i++)
            compiled_owner[i] = omp_get_thread_num();
    }
    for (int i = 0; i < size; i++) {
        CHECK(compiled_owner[i] == i / CHUNK % omp_get_max_threads());
        CHECK(owner[i] == (fixed ? compiled_owner[i] : owner[i - i % CHUNK]));
    }
}

int main(void)
{
    return run_case(call);
}
