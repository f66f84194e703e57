/* Dependent tasks run in their order. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int chain = 0, seen[10] = {0};
#pragma omp parallel
    if (full) {
#pragma omp single
        {
            for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : chain)
                CHECK(chain++ == i);
#pragma omp task depend(in : chain)
                seen[i] = chain - i;
            }
#pragma omp task depend(inout : chain) if (0)
            CHECK(chain == 10);
        }
    }
    CHECK(check_and_clear(seen, 10, full));
}

int main(void)
{
    return run_case(call);
}
