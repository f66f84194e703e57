/* A task waits for something that its creator does later. OpenMP does not promise that this works, but both
 * runtimes defer such a task, and programs rely on it. */
#include <semaphore.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    sem_t sent;
    sem_init(&sent, 0, 0);
#pragma omp parallel
    if (full) {
#pragma omp single
        {
#pragma omp task
            CHECK(sem_wait(&sent) == 0);
            sem_post(&sent);
        }
    }
}

int main(void)
{
    return run_case(call);
}
