/* Samples a team of two now and then, and prints three counts: all samples, those in which both threads
 * were confined to the same CPU, and those of the latter in which the waiting thread spun. */
#include "tests/cases/thread/placement.h"

#define SAMPLES 20
#define CALLS_BETWEEN_SAMPLES 3
#define NAP_US 2000
/* A thread that goes straight to sleep uses a small part of this. */
#define SPINNING_NS 600000

static pid_t worker_id;
static clockid_t worker_clock;

static bool pinned_together(void)
{
    cpu_set_t first = kernel_mask(getpid()), second = kernel_mask(worker_id);
    return CPU_COUNT(&first) == 1 && CPU_EQUAL(&first, &second);
}

static long worker_ns(void)
{
    struct timespec used;
    CHECK(clock_gettime(worker_clock, &used) == 0);
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

/* Returns whether the threads were pinned together, in a sampled call. */
static bool region(bool sample)
{
    bool together = false;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
            worker_id = own_id();
            worker_clock = own_clock();
        } else if (sample) {
            together = pinned_together();
            usleep(NAP_US);
        }
#pragma omp barrier
    }
    return together;
}

int main(void)
{
    int together_count = 0, spinning_count = 0;
    for (int sample = 0; sample < SAMPLES; sample++) {
        for (int call = 0; call < CALLS_BETWEEN_SAMPLES; call++)
            region(false);
        long before_ns = worker_ns();
        bool together = region(true);
        usleep(NAP_US); /* the worker now waits for the next region */
        together_count += together;
        spinning_count += together && worker_ns() - before_ns > SPINNING_NS;
    }
    printf("%d %d %d\n", SAMPLES, together_count, spinning_count);
}
