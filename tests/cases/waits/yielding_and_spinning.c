/* The first thread yields while it waits for the last or holds a lock, and the others only spin for it. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

static pthread_spinlock_t lock;

static void shake_hands(atomic_int *stage)
{
    int me = omp_get_thread_num(), last = omp_get_num_threads() - 1;
    if (me == last)
        *stage = 1;
    if (me == 0) {
        while (*stage != 1)
            sched_yield();
        *stage = 2;
    }
    while (me == last && *stage != 2)
        continue;
}

static void count_with_lock(int *holders)
{
    pthread_spin_lock(&lock);
    int before = *holders;
    sched_yield();
    *holders = before + 1;
    pthread_spin_unlock(&lock);
}

static void call(bool full)
{
    static int full_calls;
    bool locks = full && full_calls++ % 2 == 1;
    atomic_int stage = 0;
    int holders = 0;
#pragma omp parallel
    {
        if (locks)
            count_with_lock(&holders);
        else if (full)
            shake_hands(&stage);
#pragma omp barrier
        CHECK(locks ? holders == omp_get_num_threads() : !full || stage == 2);
    }
}

int main(void)
{
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    return run_case(call);
}
