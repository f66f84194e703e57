/* Threads and programs started after or inside a folded region may use all the CPUs, as the program may. */
#include <pthread.h>
#include <sched.h>

#include "tests/cases/state/cpus.h"

static void check_spawned(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, check_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    char line[16];
    FILE *child = popen("OMP_NUM_THREADS= exec nproc", "r");
    CHECK(child && fgets(line, sizeof line, child) && pclose(child) == 0 && atoi(line) == cpu_count);
}

static void call(bool full)
{
#pragma omp parallel
    if (full && omp_get_thread_num() == 1)
        check_spawned();
    if (full) {
        CHECK(count_cpus() == cpu_count);
        check_spawned();
    }
}

int main(void)
{
    cpu_count = count_cpus();
    return run_case(call);
}
