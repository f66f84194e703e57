/* Two threads, which the caller binds to different NUMA nodes, read two arrays. Each fills and reads
 * its own half of 'split'. The first fills all of 'central', and only the second reads it. */
#include <stdint.h>
#include <time.h>

#include "tests/cases/case.h"

#define LENGTH (1 << 20)

uint64_t split[2][LENGTH], central[LENGTH];

static inline void fill(uint64_t *array)
{
    for (size_t i = 0; i < LENGTH; i++)
        array[i] = i;
}

/* Reads for a second of the thread's CPU time, so that the number of samples does not depend on speed.
 * QEMU takes interrupts only at the start of a loop, so the loop must begin with its read. */
static inline void scan(const volatile uint64_t *array)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (size_t i = 0; i < LENGTH; i++)
            (void)array[i];
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while (now.tv_sec - start.tv_sec < 1 + (now.tv_nsec < start.tv_nsec));
}

int main(void)
{
    fill(central);
#pragma omp parallel num_threads(2)
    {
        fill(split[omp_get_thread_num()]);
        scan(split[omp_get_thread_num()]);
        if (omp_get_thread_num() == 1)
            scan(central);
    }
    puts("ok");
}
