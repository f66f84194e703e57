/* Clang passes each shared variable to the region as an argument, here more than fit in registers. */
#include "tests/cases/case.h"

static void call(bool full)
{
    int a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, i = 9, j = 10, k = 11, l = 12, m = 13, n = 14,
        o = 15, p = 16, q = 17, r = 18;
    double half = 0.5;
    int digest = 0;
#pragma omp parallel firstprivate(half, full) reduction(max : digest)
    digest = (int)((a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k +
                    12 * l + 13 * m + 14 * n + 15 * o + 16 * p + 17 * q + 18 * r) /
                   half) +
             full;
    CHECK(digest == 2 * 2109 + full);
}

int main(void)
{
    return run_case(call);
}
