#include <stdlib.h>

#include "calib/layout.h"
#include "tests/helpers/unit.h"

enum {
    CPUS = 24
};

/* Takes the place of libregul's, since hwloc is told of more CPUs than this machine may have. */
int regul_machine_read(struct regul_machine *machine)
{
    *machine = (struct regul_machine){.cpus = CPUS, .usable = CPUS};
    for (int cpu = 0; cpu < CPUS; cpu++)
        CPU_SET(cpu, &machine->allowed);
    return 0;
}

static void spreads_over_sockets_and_fills_cores_before_their_second_threads(void **state)
{
    (void)state;
    static struct calib_layout layout;
    setenv("HWLOC_SYNTHETIC", "package:2 l3:1(size=16777216) l2:6 l1d:1 core:1 pu:2", 1);
    assert_int_equal(calib_layout_read(&layout), 0);
    assert_int_equal(layout.cores, CPUS / 2);
    assert_int_equal(layout.last_level_bytes, 32 << 20);
    assert_true(layout.cpu_order[0] < CPUS / 2 && layout.cpu_order[1] >= CPUS / 2);
    cpu_set_t seen;
    CPU_ZERO(&seen);
    for (int i = 0; i < CPUS; i++) {
        assert_int_equal(layout.cpu_order[i] % 2, i >= CPUS / 2);
        CPU_SET(layout.cpu_order[i], &seen);
    }
    assert_true(CPU_EQUAL(&seen, &layout.machine.allowed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spreads_over_sockets_and_fills_cores_before_their_second_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
