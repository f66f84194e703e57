/* Calls one region until its input ends. The last byte read, '0' to '9', sets the rate at which the
 * simulated counter rises, in tenths of a byte per nanosecond. The shares touch no memory, so a timed
 * trial finds that they scale, and only the counter can say otherwise.
 *
 * With the argument "uneven" only the first share works, and with "barrier" the other also waits for it at
 * a barrier. With TASKS defined, the work is a task. */
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "tests/cases/counters/fed_counter.h"

static void work(int64_t time_ns, int tenths)
{
    int64_t start_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (regul_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns < time_ns)
        continue;
    fed_bytes += time_ns * tenths / 10;
}

static void run_share(const char *kind, int tenths)
{
    if (strcmp(kind, "even") == 0 || omp_get_thread_num() == 0) {
#ifdef TASKS
#pragma omp task
#endif
        work(2 * REGUL_MS, tenths);
    }
    if (strcmp(kind, "barrier") == 0) {
#pragma omp barrier
    }
}

int main(int argc, char **argv)
{
    publish_fed_counter();
    char rate = '0';
    if (read(STDIN_FILENO, &rate, 1) != 1)
        return 1;
    fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
    do {
#pragma omp parallel num_threads(2)
        run_share(argc > 1 ? argv[1] : "even", rate - '0');
    } while (read(STDIN_FILENO, &rate, 1) != 0);
    puts("ok");
}
