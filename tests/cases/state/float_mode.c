/* Each thread has its own rounding mode. On libgomp it lasts from region to region. */
#include <fenv.h>

#include "tests/cases/case.h"

static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};

/* Checks how doubles and long doubles really round. On x86-64, SSE and the x87 each have a mode. */
static bool rounds(int mode)
{
    volatile double one = 1, tiny = 1e-30;
    volatile long double long_one = 1, long_tiny = 1e-40L;
    return fegetround() == mode && (one + tiny > 1) == (mode == FE_UPWARD) &&
           (one - tiny < 1) == (mode == FE_DOWNWARD) && (long_one + long_tiny > 1) == (mode == FE_UPWARD);
}

static void call(bool full)
{
    static int turn;
#pragma omp parallel
    {
        int me = omp_get_thread_num();
#if defined(__clang__) && defined(__x86_64__) /* libomp gives every thread the mode of the one that forks */
        CHECK(rounds(FE_TONEAREST));
#elif !defined(__clang__)
        CHECK(rounds(turn ? modes[(me + turn - 1) % 3] : FE_TONEAREST));
#endif
        if (full) {
            fesetround(modes[(me + turn) % 3]);
#pragma omp barrier
            CHECK(rounds(modes[(me + turn) % 3]));
        }
    }
    turn += full;
}

int main(void)
{
    return run_case(call);
}
