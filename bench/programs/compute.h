/* Work that touches no memory, and whose result does not depend on the team. */
#ifndef REGUL_BENCH_COMPUTE_H
#define REGUL_BENCH_COMPUTE_H

#include <stdint.h>

/* Takes a microsecond or two. */
static inline uint64_t compute_step(uint64_t seed)
{
    for (int i = 0; i < 1000; i++)
        seed = (seed ^ seed >> 29) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return seed;
}

static inline uint64_t compute_loop(uint64_t seed, long steps)
{
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (long i = 0; i < steps; i++)
        sum += compute_step(seed + i);
    return sum;
}

#endif
