/* A worker's state changes where no share runs, as libgomp has it. The argument says how:
 *   task_mode     a task at the region's last barrier sets the rounding mode
 *   task_mask     such a task blocks SIGSYS
 *   regrown_mode  the worker is ended by a smaller team, and its successor has the first thread's mode */
#include <fenv.h>
#include <signal.h>
#include <string.h>

#include "tests/cases/case.h"

#define TEAM 4
#define CALLS 50

static int expected[TEAM];

static void call_often(int team)
{
    for (int call = 0; call < CALLS; call++) {
#pragma omp parallel num_threads(team)
        CHECK(fegetround() == expected[omp_get_thread_num()]);
    }
}

static void set_mode(void)
{
    CHECK(fesetround(expected[omp_get_thread_num()] = FE_UPWARD) == 0);
}

static void block_sigsys(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGSYS);
    CHECK(omp_get_thread_num() == 0 || pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
}

static void run_in_tasks(void (*change)(void))
{
#pragma omp parallel num_threads(TEAM)
#pragma omp task
    {
        change();
        usleep(20000); /* so that each thread takes one */
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    call_often(TEAM);
    if (strcmp(argv[1], "regrown_mode") == 0) {
        call_often(2);
        set_mode();
        expected[2] = expected[3] = FE_UPWARD;
    } else {
        run_in_tasks(strcmp(argv[1], "task_mode") == 0 ? set_mode : block_sigsys);
    }
    call_often(TEAM);
#pragma omp parallel num_threads(TEAM)
    {
        sigset_t pending;
        CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGSYS));
    }
    puts("ok");
}
