/* Children of clone, with and without the program's memory, install a filter. That is none of the program's.
 */
#include <sched.h>
#include <sys/wait.h>

#include "tests/cases/hosts/region.h"
#include "tests/cases/sandbox/filter.h"

static int install(void *unused)
{
    (void)unused;
    struct filter filter;
    make_filter(&filter, (const int[]){-1}, 0, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program);
}

int main(void)
{
    static _Alignas(16) char stack[256 << 10];
    make_calls(checked_region);
    for (int shares = 0; shares < 2; shares++) {
        int status;
        pid_t child =
            clone(install, stack + sizeof stack, SIGCHLD | (shares ? CLONE_VM | CLONE_VFORK : 0), NULL);
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    return run_case(checked_region);
}
