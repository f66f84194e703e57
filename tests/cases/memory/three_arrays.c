/* Three arrays of known use. In gather(), each is read at random, hot most often and cold least. hot is the
 * largest, and one thread fills it. warm is a global that the team fills. cold is the smallest. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define HOT (1 << 22)
#define WARM (1 << 21)
#define COLD (1 << 20)

uint64_t warm[WARM];

__attribute__((noinline)) static uint64_t *allocate(size_t length)
{
    uint64_t *array = malloc(length * sizeof *array); /* the site */
    if (!array)
        exit(EXIT_FAILURE);
    return array;
}

__attribute__((noinline)) static void fill(uint64_t *cold)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for
        for (size_t i = 0; i < WARM; i++)
            warm[i] = i;
#pragma omp for
        for (size_t i = 0; i < COLD; i++)
            cold[i] = i;
    }
}

/* Each address depends on the previous read, so the reads cannot overlap. */
static inline uint64_t chase(const uint64_t *array, uint64_t length, uint64_t state, int steps)
{
    for (int step = 0; step < steps; step++)
        state = state * 6364136223846793005U + 1 + 2 * array[(state >> 33) % length];
    return state;
}

__attribute__((noinline)) static uint64_t gather(const uint64_t *hot, const uint64_t *cold, long rounds)
{
    uint64_t sum = 0;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
    for (long round = 0; round < rounds; round++)
        sum += chase(cold, COLD, chase(warm, WARM, chase(hot, HOT, round, 1000), 400), 120);
    return sum;
}

int main(int argc, char **argv)
{
    uint64_t *hot = allocate(HOT);   /* hot's caller */
    uint64_t *cold = allocate(COLD); /* cold's caller */
    for (size_t i = 0; i < HOT; i++)
        hot[i] = i;
    fill(cold);
    printf("%llx\n", (unsigned long long)gather(hot, cold, argc > 1 ? strtol(argv[1], NULL, 10) : 3000));
    free(hot);
    free(cold);
    return 0;
}
