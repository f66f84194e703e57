/* Makes a thread wait in the way that the argument names, and prints how many seconds the wait took. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#include "delay.h"

static double planted;

CALLED static void at_barriers(void)
{
#pragma omp parallel num_threads(2)
    for (int late = 1; late >= 0; late--) {
        double took = timed_sleep(omp_get_thread_num() == late ? 200 : 0);
        if (omp_get_thread_num() == late)
            printf("%f\n", took);
        if (late) {
#pragma omp barrier
        }
    }
    NO_TAIL_CALL();
}

/* Thread 0 holds the lock and the critical section before thread 1 asks for them. */
CALLED static void at_locks(void)
{
    static _Atomic int inside;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        omp_set_lock(&lock);
#pragma omp critical
        {
            inside = 1;
            timed_sleep(200);
        }
        timed_sleep(200);
        omp_unset_lock(&lock);
    } else {
        while (!inside)
            timed_sleep(1);
        double asked = seconds_on(CLOCK_MONOTONIC), entered;
#pragma omp critical
        entered = seconds_on(CLOCK_MONOTONIC);
        omp_set_lock(&lock);
        printf("%f\n%f\n", entered - asked, seconds_on(CLOCK_MONOTONIC) - entered);
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
}

CALLED static void in_tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single nowait
    for (int i = 0; i < 40; i++) {
#pragma omp task
        {
            double took = timed_sleep(10);
#pragma omp atomic
            planted += took;
        }
    }
    printf("%f\n", planted);
}

/* Beyond four threads, libomp's reduction waits for the team. */
CALLED static void in_reduction(void)
{
    double sum = 0;
#pragma omp parallel num_threads(6) reduction(+ : sum)
    sum += timed_sleep(omp_get_thread_num() == 5 ? 200 : 0);
    printf("%f\n", sum);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "barriers") == 0)
        at_barriers();
    if (strcmp(mode, "locks") == 0)
        at_locks();
    if (strcmp(mode, "tasks") == 0)
        in_tasks();
    if (strcmp(mode, "reduction") == 0)
        in_reduction();
    return 0;
}
