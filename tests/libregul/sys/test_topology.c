#include "tests/helpers/choices.h"
#include "tests/helpers/scratch.h"

static void load_made_up(const char *root, const char *description)
{
    setenv("HWLOC_SYNTHETIC", description, 1);
    load(root);
}

static void whole_cores_come_before_siblings_and_near_ones_before_far_ones(void **state)
{
    (void)state;
    put("plain/sys/devices/system/node/online", "0\n");
    load_made_up("plain", "package:2 core:4 pu:2");
    ASSERT_CHOICE(CPUS(8, 8, 10, 10, 12, 12, 14, 14), 4, CPUS(0, 15), .near_cpu = 8);
    load_made_up("plain", "package:2 core:4 l1:2 pu:1"); /* a virtual machine's caches */
    ASSERT_CHOICE(CPUS(0, 0, 2, 2), 2, CPUS(0, 15), .near_cpu = 0);
    ASSERT_CHOICE(CPUS(0, 2), 3, CPUS(0, 3), .near_cpu = 0);
    ASSERT_CHOICE(CPUS(0, 0, 12, 12, 14, 14), 3, CPUS(0, 15), .preferred = CPUS(12, 15), .near_cpu = 0);
}

static void each_node_gets_cpus_for_its_shares(void **state)
{
    (void)state;
    put("numa/sys/devices/system/node/online", "0-1\n");
    put("numa/sys/devices/system/node/node0/cpulist", "0-7\n");
    put("numa/sys/devices/system/node/node1/cpulist", "8-15\n");
    load_made_up("numa", "package:2 core:8 pu:1");
    ASSERT_CHOICE(CPUS(2, 3, 8, 9), 4, CPUS(0, 15), .near_cpu = 2, .shares = {8, 8});
    ASSERT_CHOICE(CPUS(8, 11), 4, CPUS(0, 15), .near_cpu = -1, .shares = {0, 8});
    ASSERT_CHOICE(CPUS(0, 2, 8, 8), 4, CPUS(0, 8), .near_cpu = 8, .shares = {2, 6});
    cpu_set_t kept = CPUS(0, 9);
    regul_keep_node(&kept, 1, 3);
    assert_int_equal(CPU_COUNT(&kept), 10);
    regul_keep_node(&kept, 1, 2);
    assert_int_equal(CPU_COUNT(&kept), 2);
}

static void fast_cores_come_first(void **state)
{
    (void)state;
    put("hybrid/sys/devices/cpu_atom/cpus", "0-3\n");
    load_made_up("hybrid", "core:8 pu:1");
    ASSERT_CHOICE(CPUS(4, 6), 3, CPUS(0, 7), .near_cpu = 1);
    ASSERT_CHOICE(CPUS(1, 1, 4, 7), 5, CPUS(0, 7), .near_cpu = 1);
    cpu_set_t kept = CPUS(0, 7);
    regul_keep_fast(&kept, 5);
    assert_int_equal(CPU_COUNT(&kept), 8);
    regul_keep_fast(&kept, 4);
    assert_true(CPU_COUNT(&kept) == 4 && CPU_ISSET(4, &kept));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_cores_come_before_siblings_and_near_ones_before_far_ones),
        cmocka_unit_test(each_node_gets_cpus_for_its_shares),
        cmocka_unit_test(fast_cores_come_first),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
