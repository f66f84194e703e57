/* A thread creates a task and then waits for it on a semaphore, so a thread at the barrier has to run it. */
#include <semaphore.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    sem_t done;
    sem_init(&done, 0, 0);
#pragma omp parallel
    if (full) {
#pragma omp single
        {
#pragma omp task
            sem_post(&done);
            CHECK(sem_wait(&done) == 0);
        }
    }
}

int main(void)
{
    return run_case(call);
}
