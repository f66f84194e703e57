/* A signal handler forks, as crash handlers do. It runs on a small stack, and often interrupts posix_spawn.
 */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "tests/cases/hosts/region.h"

#define GUARD_BYTES (64 << 10)
#define SPARE_BYTES (8 << 10)

static volatile int forks;

static void fork_and_wait(int number)
{
    int saved_errno = errno;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    forks += waitpid(child, NULL, 0) == child && number == SIGALRM;
    errno = saved_errno;
}

int main(void)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarms, NULL); /* so that the workers block it */
    make_calls(checked_region);
    sigprocmask(SIG_UNBLOCK, &alarms, NULL);

    size_t size = SPARE_BYTES + getauxval(AT_MINSIGSTKSZ);
    char *memory = mmap(NULL, GUARD_BYTES + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_handler = fork_and_wait, .sa_flags = SA_ONSTACK | SA_RESTART};
    CHECK(mprotect(memory, GUARD_BYTES, PROT_NONE) == 0 && sigaction(SIGALRM, &action, NULL) == 0 &&
          sigaltstack(&(stack_t){memory + GUARD_BYTES, 0, size}, NULL) == 0);
    for (int delay_us = 5; delay_us < 200; delay_us += 3) {
        int before = forks;
        pid_t child;
        CHECK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, delay_us}}, NULL) == 0 &&
              posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL}) == 0 &&
              waitpid(child, NULL, 0) == child);
        while (forks == before)
            usleep(100);
    }
    puts("ok");
}
