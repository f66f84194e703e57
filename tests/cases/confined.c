/* With --cores 1 and turns, every share has the same one CPU, and the master has all its CPUs in between. */
#include "tests/cases/case.h"
#include "tests/cases/thread/placement.h"

static cpu_set_t own_cpus(void)
{
    return kernel_mask(gettid());
}

static void call(bool awkward)
{
    cpu_set_t before = own_cpus(), used;
    CPU_ZERO(&used);
#pragma omp parallel
    if (awkward) {
        cpu_set_t mine = own_cpus();
#pragma omp critical
        CPU_OR(&used, &used, &mine);
    }
    cpu_set_t after = own_cpus();
    CHECK(CPU_COUNT(&used) == awkward && CPU_EQUAL(&before, &after));
}

int main(void)
{
    return run_case(call);
}
