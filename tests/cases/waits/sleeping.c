/* Threads sleep until all the others come: at a pthread barrier, on a condition, and on a pipe. */
#include <pthread.h>

#include "tests/cases/case.h"

static void meet_on_condition(int *arrived, int team)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    ++*arrived;
    pthread_cond_broadcast(&changed);
    while (*arrived < team)
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
}

/* No signal of regul's may cut the read or the sleep short. */
static void meet_on_pipe(const int *ends, int me, int team)
{
    char byte = 0;
    if (me == 0)
        CHECK(read(ends[0], &byte, 1) == 1);
    if (me == team - 1)
        CHECK(usleep(3000) == 0 && write(ends[1], &byte, 1) == 1);
}

static void call(bool full)
{
    static int ends[2];
    static pthread_barrier_t barrier;
    int team = omp_get_max_threads(), arrived = 0;
    if (!ends[1])
        CHECK(pipe(ends) == 0 && pthread_barrier_init(&barrier, NULL, team) == 0);
#pragma omp parallel
    if (full) {
        meet_on_pipe(ends, omp_get_thread_num(), team);
        pthread_barrier_wait(&barrier);
        meet_on_condition(&arrived, team);
    }
}

int main(void)
{
    return run_case(call);
}
