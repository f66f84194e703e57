/* A single block runs once, however far ahead one thread is, and a master block on thread 0. */
#include "tests/cases/case.h"

#define SIZE 300

static void call(bool full)
{
    static int hits[SIZE];
    int value = 0, master = -1;
#pragma omp parallel
    if (full) {
        for (int i = 0; i < SIZE; i++) {
#pragma omp single nowait
            count(&hits[i]);
        }
#pragma omp master
        master = omp_get_thread_num();
#pragma omp single
        value++;
        CHECK(value == 1 && master == 0);
    }
    CHECK(check_and_clear(hits, SIZE, full));
}

int main(void)
{
    return run_case(call);
}
