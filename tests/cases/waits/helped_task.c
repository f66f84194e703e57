/* A thread makes a task and then waits for it by hand, so a thread at the barrier has to run it. */
#include <semaphore.h>

#include "tests/cases/case.h"

static void call(bool awkward)
{
    sem_t done;
    sem_init(&done, 0, 0);
#pragma omp parallel
    if (awkward) {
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
