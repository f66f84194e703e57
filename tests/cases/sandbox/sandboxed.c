/* sandboxed WHERE HOW: after its quick calls, the program restricts itself to the system calls that it needs,
 * on pain of death, and goes on running regions.
 *
 * WHERE is serial, master, worker, or bystander, which is a thread outside the team that does it while calls
 * run. With "waited_for", the last share spins until the bystander is done, and then makes a system call.
 * HOW is prctl, for one thread, or seccomp, for all. "inline" bypasses libc, and "query" only asks what
 * the kernel supports, as libseccomp does. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "ompt_tool/arch/syscall.h"
#include "tests/cases/hosts/region.h"
#include "tests/cases/sandbox/filter.h"

#define LATER_CALLS 3000

static const char *where, *how;
static volatile bool installed, handled, may_install = true;

static void install(void)
{
    bool hidden = strcmp(how, "inline") == 0;
    const int needed[] = {SYS_futex,
                          SYS_sched_yield,
                          SYS_write,
                          SYS_exit_group,
                          SYS_kill,
                          SYS_rt_sigreturn,
                          SYS_rt_sigaction,
                          SYS_brk,
                          SYS_mmap,
                          SYS_munmap,
                          SYS_mprotect,
                          SYS_sched_getaffinity,
                          SYS_clock_nanosleep,
                          hidden ? SYS_prctl : -1,
                          SYS_gettid,
                          SYS_getpid,
                          SYS_rt_sigprocmask,
                          -1};
    struct filter filter;
    make_filter(&filter, needed, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (hidden)
        CHECK(RAW_SYSCALL(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter.program) == 0);
    else if (strcmp(how, "prctl") == 0)
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program) == 0);
    else if (strcmp(how, "seccomp") == 0)
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter.program) == 0);
    else
        CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) < 0 &&
              syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT);
    installed = true;
}

static void *stand_by(void *unused)
{
    while (!may_install)
        usleep(100);
    install();
    for (;;)
        sleep(100);
    return unused;
}

static void note_signal(int number)
{
    handled = number == SIGUSR1;
}

/* The last share takes long, so that a bystander is likely to find it under way. */
static void call(int installer, int rounds)
{
#pragma omp parallel
    {
        if (omp_get_thread_num() == installer)
            install();
        for (volatile int i = omp_get_thread_num() == omp_get_num_threads() - 1 ? rounds : 0; i > 0;)
            i--;
#pragma omp barrier
    }
}

static void wait_in_last_share(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
        for (may_install = true; !installed;)
            continue;
        sched_yield();
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    where = argv[1];
    how = argv[2];
    pid_t pid = getpid();
    cpu_set_t before, after;
    CHECK(sched_getaffinity(0, sizeof before, &before) == 0 && signal(SIGUSR1, note_signal) != SIG_ERR);
    for (int left = quick_calls(); left > 0; left--)
        call(-1, 0);
    pthread_t bystander;
    may_install = strcmp(where, "waited_for") != 0;
    if (!may_install || strcmp(where, "bystander") == 0)
        CHECK(pthread_create(&bystander, NULL, stand_by, NULL) == 0);
    else if (strcmp(where, "serial") == 0)
        install();
    else
        call(strcmp(where, "master") == 0 ? 0 : omp_get_max_threads() - 1, 0);
    if (strcmp(where, "waited_for") == 0)
        wait_in_last_share();
    while (!installed)
        call(-1, 100000);
    for (int left = LATER_CALLS; left > 0; left--)
        checked_region(left % 100 == 0);
    usleep(30000); /* the monitor would tick meanwhile */
    CHECK(signal(SIGUSR1, note_signal) == note_signal && kill(pid, SIGUSR1) == 0);
    while (!handled)
        sched_yield();
    CHECK(sched_getaffinity(0, sizeof after, &after) == 0 && CPU_EQUAL(&before, &after));
    _exit(write(STDOUT_FILENO, "ok\n", 3) != 3);
}
