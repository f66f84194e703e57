#include <stdlib.h>

#include "calib/sweep.h"
#include "tests/helpers/unit.h"

static struct calib_layout layout;
static struct calib_sweep sweep;

static void kernels_do_what_stream_does(void **state)
{
    (void)state;
    enum {
        DOUBLES = 48
    };
    static const double expected[CALIB_KERNEL_COUNT] = {47, 47, 31 + 47, 31 + 47};
    for (int kernel = 0; kernel < CALIB_KERNEL_COUNT; kernel++) {
        double memory[DOUBLES + 1];
        for (int i = 0; i <= DOUBLES; i++)
            memory[i] = i;
        struct calib_slice slice = {memory, DOUBLES * sizeof(double), 1000};
        size_t bytes = calib_kernel_step(&(struct calib_load){.kernel = kernel, .delay = 2}, &slice);
        int written = DOUBLES / (kernel < CALIB_ADD ? 2 : 3);
        assert_true(bytes > slice.bytes);
        assert_near(memory[written - 1], expected[kernel], 0.001);
        assert_near(memory[written], written, 0);
    }
}

static void plans_for_any_machine(void **state)
{
    (void)state;
    for (int cpus = 1; cpus <= CPU_SETSIZE; cpus++) {
        layout = (struct calib_layout){.machine.usable = cpus,
                                       .cores = (cpus + 1) / 2,
                                       .memory_bytes = (size_t)cpus << 30,
                                       .last_level_bytes = (size_t)cpus << 22};
        calib_sweep_plan(&sweep, &layout, cpus % 2);
        assert_in_range(sweep.counts, 1, REGUL_MODEL_COUNTS);
        assert_int_equal(sweep.cores[0], 1);
        assert_int_equal(sweep.cores[sweep.counts - 1], cpus);
        assert_in_range(sweep.delay_points, 20, CALIB_MAX_DELAY_POINTS);
        assert_in_range(sweep.points - sweep.delay_points, 20, CALIB_MAX_SIZE_POINTS);
        assert_int_equal(sweep.point[sweep.points - 1].load.working_set_bytes, sweep.largest_bytes);
        assert_true(sweep.largest_bytes >= layout.last_level_bytes);
        assert_true(sweep.largest_bytes * (1 + sweep.counts) / 2 <= layout.memory_bytes / 4);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_do_what_stream_does),
                                       cmocka_unit_test(plans_for_any_machine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
