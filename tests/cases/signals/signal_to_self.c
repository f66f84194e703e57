/* A share signals itself, and another share. Each handler runs in the thread that it was meant for. */
#include <pthread.h>
#include <signal.h>

#include "tests/cases/case.h"

static _Thread_local volatile sig_atomic_t received;

static void on_signal(int number)
{
    received = number;
}

static void call(bool full)
{
    pthread_t second;
    if (full) {
        signal(SIGUSR1, on_signal);
        signal(SIGUSR2, on_signal);
    }
#pragma omp parallel
    if (full) {
        int me = omp_get_thread_num();
        CHECK(raise(SIGUSR1) == 0 && received == SIGUSR1);
        if (me == 1)
            second = pthread_self();
#pragma omp barrier
        if (me == 0)
            pthread_kill(second, SIGUSR2);
        while (me == 1 && received != SIGUSR2)
            usleep(100);
    }
}

int main(void)
{
    return run_case(call);
}
