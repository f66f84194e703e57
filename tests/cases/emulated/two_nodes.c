/* Two threads, which the caller binds to different NUMA nodes, read two arrays at random. Each fills and reads
 * its own half of 'split'. The first fills all of 'central', and only the second reads it. */
#include <stdint.h>
#include <time.h>

#include "tests/cases/case.h"

#define LENGTH (1 << 20)

uint64_t split[2][LENGTH], central[LENGTH];
static volatile uint64_t result;

static inline void fill(uint64_t *array)
{
    for (size_t i = 0; i < LENGTH; i++)
        array[i] = i;
}

/* Reads for a second of the thread's CPU time, so that the number of samples does not depend on speed. */
static inline void chase(const uint64_t *array)
{
    struct timespec start, now;
    uint64_t state = 0;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int step = 0; step < 100000; step++)
            state = state * 6364136223846793005U + 1 + 2 * array[(state >> 33) % LENGTH];
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while (now.tv_sec - start.tv_sec < 1 + (now.tv_nsec < start.tv_nsec));
    result = state;
}

int main(void)
{
    fill(central);
#pragma omp parallel num_threads(2)
    {
        fill(split[omp_get_thread_num()]);
        chase(split[omp_get_thread_num()]);
        if (omp_get_thread_num() == 1)
            chase(central);
    }
    puts("ok");
}
