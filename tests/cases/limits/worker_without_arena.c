/* A worker that never calls malloc forks, and installs a filter. Neither may reserve an arena's 64 MiB. */
#include <sys/wait.h>

#include "tests/cases/hosts/region.h"
#include "tests/cases/sandbox/filter.h"

static long mapped_bytes(void)
{
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld", &pages) == 1 && fclose(file) == 0);
    return pages * getpagesize();
}

static void fork_and_restrict(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child);
    struct filter filter;
    make_filter(&filter, (const int[]){-1}, SECCOMP_RET_ALLOW, SECCOMP_RET_ALLOW);
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program));
}

int main(void)
{
    long before = 0;
    for (int call = 0; call <= 200; call++) {
        if (call == 200)
            before = mapped_bytes();
#pragma omp parallel num_threads(3)
        if (call == 200 && omp_get_thread_num() == 1)
            fork_and_restrict();
    }
    CHECK(mapped_bytes() - before < 16 << 20);
    puts("ok");
}
