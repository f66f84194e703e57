/* Every thread of the program blocks a signal so that one can wait for it. A thread of regul's that did not
 * block it would end the process. Nor does regul take any signal for itself. */
#include <signal.h>

#include "tests/cases/hosts/region.h"

int main(void)
{
    sigset_t wanted;
    int number = 0;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    rehearse(checked_region);
    CHECK(kill(getpid(), SIGUSR1) == 0 && sigwait(&wanted, &number) == 0 && number == SIGUSR1);
    for (number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
    puts("ok");
}
