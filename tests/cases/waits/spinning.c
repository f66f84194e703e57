/* Every fourth thread spins, with no system call, until the last one has begun. Then all share work as usual.
 */
#include <stdatomic.h>

#include "tests/cases/case.h"

#define SIZE 30

static void call(bool full)
{
    static int hits[SIZE];
    atomic_bool begun = false;
    int singles = 0;
#pragma omp parallel
    if (full) {
#pragma omp single nowait
        count(&singles);
        if (omp_get_thread_num() == omp_get_num_threads() - 1)
            begun = true;
        while (omp_get_thread_num() % 4 == 0 && !begun)
            continue;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < SIZE; i++)
            count(&hits[i]);
        CHECK(hits[0] == 1 && hits[SIZE - 1] == 1 && singles == 1);
    }
    CHECK(check_and_clear(hits, SIZE, full));
}

int main(void)
{
    return run_case(call);
}
