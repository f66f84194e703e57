/* A handler on an idle worker sleeps to its end although a region starts meanwhile, and a change that it
 * makes to the thread's signal mask lasts. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "tests/cases/case.h"

#define CARRIERS_LEAVE_US 100000

static pthread_t threads[MAX_TEAM];
static atomic_int sleeping, interrupted, masked;

static void on_sleep(int number)
{
    (void)number;
    sleeping++;
    interrupted += poll(NULL, 0, 30) != 0;
}

static void on_mask(int number, siginfo_t *info, void *context)
{
    (void)info;
    sigaddset(&((ucontext_t *)context)->uc_sigmask, number);
    masked++;
}

static void call(bool full)
{
    (void)full;
#pragma omp parallel
    threads[omp_get_thread_num()] = pthread_self();
}

static void signal_workers(int number, const atomic_int *handled)
{
    int workers = omp_get_max_threads() - 1;
    for (int worker = 1; worker <= workers; worker++)
        CHECK(pthread_kill(threads[worker], number) == 0);
    while (*handled < workers)
        usleep(100);
}

int main(void)
{
    CHECK(signal(SIGUSR1, on_sleep) != SIG_ERR);
    CHECK(sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = on_mask, .sa_flags = SA_SIGINFO}, NULL) ==
          0);
    make_calls(call);
    usleep(CARRIERS_LEAVE_US);
    signal_workers(SIGUSR1, &sleeping);
    make_calls(call);

    signal_workers(SIGUSR2, &masked);
    usleep(CARRIERS_LEAVE_US);
    signal_workers(SIGUSR2, &masked);
    usleep(CARRIERS_LEAVE_US);
    CHECK(interrupted == 0 && masked == omp_get_max_threads() - 1);
    puts("ok");
}
