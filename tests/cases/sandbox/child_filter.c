/* child_filter copied|shared: a child of clone, with a copy of the program's memory or with the same memory,
 * installs a filter that forbids regul's calls. It then runs a region or another program. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cases/hosts/region.h"
#include "tests/cases/sandbox/filter.h"

static int run_child(void *shared)
{
    struct filter filter;
    make_filter(&filter, (const int[]){SYS_prctl, SYS_sched_setaffinity, -1}, SECCOMP_RET_KILL_PROCESS,
                SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program))
        return 2;
    if (shared)
        return execl("/bin/true", "true", NULL);
    int runs = 0;
#pragma omp parallel num_threads(1) reduction(+ : runs)
    runs++;
    return runs != 1;
}

int main(int argc, char **argv)
{
    static _Alignas(16) char stack[256 << 10];
    char *shared = argc > 1 && argv[1][0] == 's' ? argv[1] : NULL;
    int status = -1;
    make_calls(checked_region);
#pragma omp parallel
#pragma omp master
    {
        int flags = SIGCHLD | (shared ? CLONE_VM | CLONE_VFORK : 0);
        waitpid(clone(run_child, stack + sizeof stack, flags, shared), &status, 0);
    }
    CHECK(status == 0);
    return run_case(checked_region);
}
