/* With --cores 1 and turns, every share may run on the same single CPU only. Between calls the master may
 * use all of its CPUs again. */
#include "tests/cases/case.h"
#include "tests/cases/thread/placement.h"

static cpu_set_t own_cpus(void)
{
    return kernel_mask(gettid());
}

static void call(bool full)
{
    cpu_set_t before = own_cpus(), used;
    CPU_ZERO(&used);
#pragma omp parallel
    if (full) {
        cpu_set_t mine = own_cpus();
#pragma omp critical
        CPU_OR(&used, &used, &mine);
    }
    cpu_set_t after = own_cpus();
    CHECK(CPU_COUNT(&used) == full && CPU_EQUAL(&before, &after));
}

int main(void)
{
    return run_case(call);
}
