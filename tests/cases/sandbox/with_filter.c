/* with_filter kill|trap|errno NUMBER COMMAND...: runs a command under a filter that forbids one system call.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/cases/sandbox/filter.h"

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    unsigned action = argv[1][0] == 'k'   ? SECCOMP_RET_KILL_PROCESS
                      : argv[1][0] == 't' ? SECCOMP_RET_TRAP
                                          : SECCOMP_RET_ERRNO | EPERM;
    struct filter filter;
    make_filter(&filter, (const int[]){atoi(argv[2]), -1}, action, SECCOMP_RET_ALLOW);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program))
        return 2;
    execvp(argv[3], argv + 3);
    return 2;
}
