/* One region is called alternately on tiny and on large inputs. The tiny calls are fastest on one core,
 * and the large ones on all. */
#include <stdio.h>

static double x[1 << 16];

__attribute__((noinline)) static void relax(int n, int depth)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int k = 0; k < depth; k++)
            x[i] = x[i] * 0.999 + 1;
}

int main(void)
{
    for (int round = 0; round < 40; round++) {
        for (int call = 0; call < 30000; call++)
            relax(16, 2);
        for (int call = 0; call < 4; call++)
            relax(1 << 16, 150);
    }
    printf("%.3f %.3f\n", x[0], x[5000]);
}
