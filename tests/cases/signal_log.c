/* Prints its pid, and then the name of each signal that it gets, until SIGRTMAX. That one is delivered after
 * all others, so whatever was sent before it has been printed. Ctrl-Z stops it as usual. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigprocmask(SIG_BLOCK, &set, NULL);
    setlinebuf(stdout);
    printf("%d\n", getpid());
    for (;;) {
        siginfo_t received;
        int number = sigwaitinfo(&set, &received);
        if (number == SIGRTMAX)
            return 0;
        if (number >= SIGRTMIN)
            printf("RT%d\n", received.si_code == SI_QUEUE ? received.si_value.sival_int : 0);
        else if (number > 0)
            puts(sigabbrev_np(number));
    }
}
