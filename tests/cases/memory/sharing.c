/* Two threads that count in neighbouring words, in one word, and far apart. */
#include <omp.h>
#include <stdlib.h>

#define COUNT 6000000

_Alignas(64) long neighbours[8];
_Alignas(64) long common[8];
_Alignas(64) long apart[2][16];

__attribute__((noinline)) static void count(long *counter)
{
    for (long i = 0; i < COUNT; i++)
        __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

int main(void)
{
#pragma omp parallel num_threads(2)
    {
        count(&neighbours[omp_get_thread_num()]);
        count(&common[0]);
        count(apart[omp_get_thread_num()]);
    }
    return common[0] == 2L * COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
