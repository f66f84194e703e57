/* After some plain barriers, one thread makes a task and waits until another has run it. The others are at
 * the next barrier by then, and must run it there. Barriers of an inactive nested team come in between. */
#include <sched.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

#define BARRIERS 130
#define POLLS 20000

static void call(bool full)
{
    int arrived = 0;
    atomic_bool ran = false;
#pragma omp parallel
    {
        int size = omp_get_num_threads();
        bool last = omp_get_thread_num() == size - 1;
        for (int round = 1; round <= (full ? BARRIERS : 1); round++) {
            if (last && full) {
#pragma omp parallel if (false)
                {
#pragma omp barrier
                }
            }
            count(&arrived);
#pragma omp barrier
            CHECK(__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) >= round * size);
        }
        if (last && full) {
            usleep(2000);
#pragma omp task shared(ran)
            ran = true;
            for (int polls = 0; !ran && polls < POLLS; polls++)
                sched_yield();
        }
#pragma omp barrier
        CHECK(ran == full);
    }
}

int main(void)
{
    return run_case(call);
}
