/* The program blocks a signal in every thread and takes it with sigwait. If one of regul's threads left it
 * unblocked, the signal would end the process. regul must also install no handler that the program can
 * see. */
#include <signal.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    sigset_t wanted;
    int number = 0;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    make_calls(checked_region);
    usleep(50000); /* a new thread blocks every signal until it has first run */
    CHECK(kill(getpid(), SIGUSR1) == 0 && sigwait(&wanted, &number) == 0 && number == SIGUSR1);
    for (number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    puts("ok");
}
