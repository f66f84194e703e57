/* Each thread keeps its own mask of signals. */
#include <signal.h>

#include "tests/cases/case.h"

static void call(bool full)
{
    static bool blocked;
#pragma omp parallel
    if (full) {
        bool odd = omp_get_thread_num() % 2;
        sigset_t mask, before;
        sigemptyset(&mask);
        if (odd)
            sigaddset(&mask, SIGUSR1);
        pthread_sigmask(SIG_SETMASK, &mask, &before);
        CHECK(sigismember(&before, SIGUSR1) == (odd && blocked) && !sigismember(&before, SIGUSR2));
    }
    blocked = blocked || full;
}

int main(void)
{
    return run_case(call);
}
