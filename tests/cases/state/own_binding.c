/* A program that binds its threads itself finds them where it put them. */
#include <sched.h>

#include "tests/cases/case.h"

static int cpus[CPU_SETSIZE], cpu_count;

static void call(bool full)
{
    static bool bound;
#pragma omp parallel
    {
        int cpu = cpus[omp_get_thread_num() % cpu_count];
        cpu_set_t mask;
        if (bound) {
            CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
            CHECK(CPU_COUNT(&mask) == 1 && CPU_ISSET(cpu, &mask) && sched_getcpu() == cpu);
        } else if (full) {
            CPU_ZERO(&mask);
            CPU_SET(cpu, &mask);
            CHECK(sched_setaffinity(0, sizeof mask, &mask) == 0);
        }
    }
    bound = bound || full;
}

int main(void)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &mask))
            cpus[cpu_count++] = cpu;
    return run_case(call);
}
