/* Prints its default team, and then runs regions until its input ends. For each line that it reads, it prints
 * the CPUs that its threads have for a call. */
#include <poll.h>
#include <sched.h>

#include "tests/cases/case.h"

static void report_cpus(void)
{
    cpu_set_t all;
    CPU_ZERO(&all);
#pragma omp parallel
    {
        cpu_set_t own;
        CHECK(sched_getaffinity(0, sizeof own, &own) == 0);
#pragma omp critical
        CPU_OR(&all, &all, &own);
    }
    printf("%d\n", CPU_COUNT(&all));
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", omp_get_max_threads());
    for (char line[8];;) {
#pragma omp parallel for
        for (int i = 0; i < 2; i++)
            for (volatile int step = 0; step < 500000; step++)
                continue;
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0)
            continue;
        if (read(STDIN_FILENO, line, sizeof line) <= 0)
            return 0;
        report_cpus();
    }
}
