/* The last share calls exit while the others are busy, and the exit handlers run. */
#include "tests/cases/case.h"

static void say_ok(void)
{
    puts("ok");
}

static void call(bool full)
{
    int begun = 0;
#pragma omp parallel
    if (full) {
        count(&begun);
        while (omp_get_thread_num() < omp_get_num_threads() - 1 ||
               __atomic_load_n(&begun, __ATOMIC_SEQ_CST) < omp_get_num_threads())
            usleep(1000);
        exit(0);
    }
}

int main(void)
{
    atexit(say_ok);
    make_calls(call);
    return 1;
}
