/* Does what deferred_task.c does, in a library that a region calls. */
#include <semaphore.h>

void feed_a_task(void)
{
    static sem_t sent;
#pragma omp single
    {
        sem_init(&sent, 0, 0);
#pragma omp task
        sem_wait(&sent);
        sem_post(&sent);
    }
}
