/* The estimate of the load that regul does not manage. */
#include "daemon/sched/load.h"
#include "daemon/sched/state.h"
#include "tests/helpers/unit.h"

static int cores_after(int ticks, double other_cores, double idle_cores)
{
    while (ticks-- > 0)
        load_add_sample((int64_t)(other_cores * TICK_NS), (int64_t)(idle_cores * TICK_NS), TICK_NS);
    return other_load.whole_cores;
}

static void ignores_a_short_burst_and_a_short_dip(void **state)
{
    (void)state;
    assert_int_equal(cores_after(5, 0, 0), 0);
    assert_int_equal(cores_after(2, 1, 0), 0);
    assert_int_equal(cores_after(3, 1, 0), 1);
    assert_int_equal(cores_after(2, 0, 0), 1);
}

static void forgets_a_load_as_soon_as_its_core_is_idle(void **state)
{
    (void)state;
    assert_int_equal(cores_after(5, 3, 0), 3);
    assert_int_equal(cores_after(1, 2, 1), 2);
    assert_int_equal(cores_after(1, 2, 0), 2);
}

static void does_not_count_a_programs_serial_start_twice(void **state)
{
    (void)state;
    assert_int_equal(cores_after(5, 2, 0), 2);
    load_exclude_process(TICK_NS / 2, TICK_NS / 2); /* too young to have been that load */
    assert_int_equal(other_load.whole_cores, 2);
    load_exclude_process(REGUL_SECOND, REGUL_SECOND);
    assert_int_equal(other_load.whole_cores, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ignores_a_short_burst_and_a_short_dip),
        cmocka_unit_test(forgets_a_load_as_soon_as_its_core_is_idle),
        cmocka_unit_test(does_not_count_a_programs_serial_start_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
