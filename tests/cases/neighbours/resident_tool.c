/* Stands for a profiler in regul's own process. It keeps a descriptor without FD_CLOEXEC, and timers whose
 * signals would kill a program that has no handler. At exit it writes to the file "log". */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

static int log_fd = -1;

static void take_sample(int number)
{
    (void)number;
}

__attribute__((constructor)) static void start(void)
{
    if (strcmp(program_invocation_short_name, "regul") != 0)
        return;
    log_fd = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    signal(SIGALRM, take_sample);
    signal(SIGPROF, take_sample);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0 ||
        timer_settime(timer, 0, &(struct itimerspec){{0, 5000000}, {0, 5000000}}, NULL) < 0)
        abort();
}

__attribute__((destructor)) static void stop(void)
{
    if (log_fd >= 0)
        dprintf(log_fd, "written\n");
}
