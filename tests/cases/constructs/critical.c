/* Critical sections and atomics exclude each other, even when the holder sleeps. */
#include "tests/cases/case.h"

static void add_slowly(int *total, int pause_us)
{
    int before = *total;
    usleep(pause_us);
    *total = before + 1;
}

static void call(bool full)
{
    int unnamed = 0, named = 0, team = full ? omp_get_max_threads() : 0;
    long double wide = 0; /* too wide for an atomic instruction, so GCC's runtime takes a lock */
#pragma omp parallel reduction(+ : wide)
    if (full) {
#pragma omp critical
        add_slowly(&unnamed, omp_get_thread_num() == 0 ? 5000 : 1);
#pragma omp critical(outer)
        {
#pragma omp critical(inner)
            add_slowly(&named, 1);
        }
        wide += 0.5L;
    }
    CHECK(unnamed == team && named == team && wide == team / 2.0L);
}

int main(void)
{
    return run_case(call);
}
