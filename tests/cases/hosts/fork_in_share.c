/* The first and the last share fork, with and without exec. */
#include "tests/cases/hosts/child.h"

static void start_child(bool exec)
{
    pid_t child = fork();
    if (child == 0 && exec)
        execl("/bin/sh", "sh", "-c", "exit 5", NULL);
    if (child == 0)
        _exit(6);
    check_child(child, exec ? 5 : 6);
}

static void call(bool full)
{
    static int turn;
    turn += full;
#pragma omp parallel
    if (full) {
        if (omp_get_thread_num() == (turn > 2 ? 0 : omp_get_num_threads() - 1))
            start_child(turn % 2);
#pragma omp barrier
    }
}

int main(void)
{
    return run_case(call);
}
