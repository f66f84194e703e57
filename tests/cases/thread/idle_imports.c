/* A library that, like OpenBLAS's pthreads build, refers weakly to OpenMP and can pin threads, but never
 * does. */
#include <pthread.h>
#include <signal.h>

int omp_in_parallel(void) __attribute__((weak));

int never_called(const cpu_set_t *cpus, const sigset_t *signals)
{
    if (omp_in_parallel && omp_in_parallel())
        return sigsuspend(signals);
    return pthread_setaffinity_np(pthread_self(), sizeof *cpus, cpus);
}
