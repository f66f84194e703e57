/* Waits for a child and checks its exit status, for the programs that fork. */
#ifndef CHILD_H
#define CHILD_H

#include <sys/wait.h>

#include "tests/cases/case.h"

static inline void check_child(pid_t child, int exit_status)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == exit_status);
}

#endif
