/* Signals a process, lets another take its pid, and signals through the old descriptor again. It must run as
 * root in a pid namespace of its own. */
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libregul/sys/pid.h"

static pid_t start_sleeper(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        sleep(30);
        _exit(0);
    }
    return pid;
}

static int ending_signal(pid_t pid)
{
    int status;
    return waitpid(pid, &status, 0) == pid && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

int main(void)
{
    pid_t first = start_sleeper();
    int fd = regul_pid_open(first);
    assert(regul_pid_signal(fd, first, SIGUSR1) && ending_signal(first) == SIGUSR1);

    FILE *last_pid = fopen("/proc/sys/kernel/ns_last_pid", "w");
    assert(last_pid && fprintf(last_pid, "%d", first - 1) > 0 && fclose(last_pid) == 0);
    pid_t second = start_sleeper();
    assert(second == first);
    assert(!regul_pid_signal(fd, first, 0) && !regul_pid_signal(fd, first, SIGKILL));
    assert(kill(second, SIGTERM) == 0 && ending_signal(second) == SIGTERM);
    puts("the first was signalled, and the second was not");
    return 0;
}
