/* Each thread has its own floating-point exception flags, for double and for long double. */
#include <fenv.h>

#include "tests/cases/case.h"

__attribute__((noinline)) static void raise_exceptions(bool odd)
{
    static _Thread_local volatile double narrow;
    static _Thread_local volatile long double wide;
    narrow = odd ? 1e300 : 1;
    narrow *= narrow;
    wide = odd;
    wide = 1 / wide;
}

static void call(bool full)
{
#pragma omp parallel
    if (full) {
        bool odd = omp_get_thread_num() % 2;
        feclearexcept(FE_ALL_EXCEPT);
        raise_exceptions(odd);
#pragma omp barrier
        CHECK(fetestexcept(FE_DIVBYZERO | FE_OVERFLOW) == (odd ? FE_OVERFLOW : FE_DIVBYZERO));
    }
}

int main(void)
{
    return run_case(call);
}
