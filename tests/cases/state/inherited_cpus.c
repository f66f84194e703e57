/* Threads and programs started after or inside a folded region may use all the CPUs, as the program may. */
#include <pthread.h>
#include <sched.h>

#include "tests/cases/case.h"

static int cpu_count;

static int count_cpus(void)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    return CPU_COUNT(&mask);
}

static void *check_thread(void *unused)
{
    CHECK(count_cpus() == cpu_count);
    return unused;
}

static void check_offspring(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, check_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    char line[16];
    FILE *child = popen("OMP_NUM_THREADS= exec nproc", "r");
    CHECK(child && fgets(line, sizeof line, child) && pclose(child) == 0 && atoi(line) == cpu_count);
}

static void call(bool awkward)
{
#pragma omp parallel
    if (awkward && omp_get_thread_num() == 1)
        check_offspring();
    if (awkward) {
        CHECK(count_cpus() == cpu_count);
        check_offspring();
    }
}

int main(void)
{
    cpu_count = count_cpus();
    return run_case(call);
}
