/* A fast timer interrupts everything, including regul's switches between shares. Its handler asks for the
 * thread number. */
#include <signal.h>
#include <sys/time.h>

#include "tests/cases/hosts/region.h"

static int handled, team;

static void on_alarm(int number)
{
    volatile char frame[8192];
    frame[0] = frame[sizeof frame - 1] = (char)number;
    count(&handled);
#ifndef __clang__ /* libomp's queries are not safe in a handler */
    int me = omp_get_thread_num();
    CHECK(me >= 0 && me < team);
#endif
}

int main(void)
{
    team = omp_get_max_threads();
    checked_region(true);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 150}, {0, 150}}, NULL);
    make_calls(checked_region);
    while (__atomic_load_n(&handled, __ATOMIC_SEQ_CST) < 200)
        checked_region(true);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    puts("ok");
}
