/* Runs each kernel on calibration's pool of threads, with one thread and with two, and with and without an
 * event. */
#include "calib/worker_pool.h"

#include <sched.h>

#include "tests/cases/case.h"

#define BYTES (1 << 18)

int main(void)
{
    cpu_set_t mask;
    int cpus[2], count = 0;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++)
        if (CPU_ISSET(cpu, &mask))
            cpus[count++] = cpu;
    struct calib_pool *pool = calib_pool_start(cpus, (size_t[]){BYTES, BYTES}, count);
    CHECK(pool);
    for (int i = 0; i < 4 * CALIB_KERNEL_COUNT; i++) {
        struct calib_trial trial = {
            {i / 4, 0, BYTES}, 1 + i % count, 2000000, i % 4 > 1 ? "task-clock" : NULL};
        CHECK(calib_pool_measure(pool, &trial).bytes_per_ns >= 0);
    }
    calib_pool_end(pool);
    puts("ok");
}
