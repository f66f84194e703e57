/* A share executes the program again. The new image must still be allowed all the CPUs. */
#include "tests/cases/case.h"

static void call(bool full)
{
    static char cpus[16];
    if (!cpus[0])
        snprintf(cpus, sizeof cpus, "%d", omp_get_num_procs());
#pragma omp parallel
    if (full && omp_get_thread_num() == 1)
        CHECK(execl("/proc/self/exe", "exec", cpus, NULL) == 0);
}

int main(int argc, char **argv)
{
    if (argc == 1)
        make_calls(call);
    CHECK(argc == 2 && omp_get_num_procs() == atoi(argv[1]));
    puts("ok");
}
