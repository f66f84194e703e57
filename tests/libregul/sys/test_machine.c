/* Quotas, load and the choice of CPUs, on made-up machines. */
#include "libregul/base/util.h"
#include "libregul/sys/cgroup.h"
#include "libregul/sys/load.h"
#include "tests/helpers/scratch.h"
#include "tests/helpers/unit.h"

static void the_tightest_quota_above_counts(void **state)
{
    (void)state;
    put("two/proc/self/cgroup", "0::/jobs/own\n");
    put("two/proc/self/mountinfo", "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                   "9 1 0:5 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    put("two/sys/fs/cgroup/jobs/own/cpu.max", "max 100000\n");
    assert_true(regul_cgroup_quota("two") == 0);
    put("two/sys/fs/cgroup/jobs/cpu.max", "150000 100000\n");
    assert_true(regul_cgroup_quota("two") == 1.5);
    put("two/sys/fs/cgroup/jobs/own/cpu.max", "25000 50000\n");
    assert_true(regul_cgroup_quota("two") == 0.5);
}

static void a_container_on_version_one_sees_its_own_quota(void **state)
{
    (void)state;
    put("one/proc/self/cgroup", "5:cpuset:/box\n4:cpu,cpuacct:/box/inner\n0::/box\n");
    put("one/proc/self/mountinfo", "8 1 0:4 /box /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                                   "9 1 0:5 /box /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
    put("one/sys/fs/cgroup/cpu/inner/cpu.cfs_quota_us", "-1\n");
    put("one/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
    put("one/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_true(regul_cgroup_quota("one") == 3);
    assert_true(regul_cgroup_quota("nothing") == 0);
}

static void a_long_line_of_mountinfo_is_skipped(void **state)
{
    (void)state;
    char text[10000];
    put("long/proc/self/cgroup", "0::/own");
    put("long/cgroups/own/cpu.max", "200000 100000\n");
    for (int width = 4000; width < 9000; width += width < 4100 ? 1 : 1000) {
        snprintf(text, sizeof text,
                 "1 0 0:1 / / rw - overlay overlay %0*d\n9 1 0:5 / /cgroups rw - cgroup2 cgroup2 rw", width,
                 0);
        put("long/proc/self/mountinfo", text);
        assert_true(regul_cgroup_quota("long") == 2);
    }
}

static void mountinfo_escapes_spaces_and_backslashes(void **state)
{
    (void)state;
    put("odd/proc/self/cgroup", "0::/a\\x2db.scope/own\n");
    put("odd/proc/self/mountinfo", "9 1 0:5 /a\\134x2db.scope /my\\040cgroups rw - cgroup2 cgroup2 rw\n");
    put("odd/my cgroups/own/cpu.max", "200000 100000\n");
    assert_true(regul_cgroup_quota("odd") == 2);
}

static cpu_set_t cpus(unsigned bits)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    for (int cpu = 0; cpu < 32; cpu++)
        if (bits >> cpu & 1)
            CPU_SET(cpu, &set);
    return set;
}

static void load_is_what_others_use_of_the_allowed_cpus(void **state)
{
    (void)state;
    static struct regul_load load;
    cpu_set_t allowed = cpus(0x7), idle = cpus(0x4);
    put("proc/stat", "cpu  0 0 0 0\ncpu0 100 0 0 0\ncpu1 100 0 0 0\ncpu2 100 0 0 0\ncpu3 100 0 0 0\n");
    assert_false(regul_load_read(&load, ".", &allowed, 0, REGUL_SECOND));
    put("proc/stat", "cpu  0 0 0 0\ncpu0 200 0 0 0\ncpu1 140 0 40 0\ncpu2 120 0 0 0\ncpu3 200 0 0 0\n");
    assert_true(regul_load_read(&load, ".", &allowed, REGUL_SECOND / 2, 2 * REGUL_SECOND));
    assert_near(load.other_cores, 1.5, 0.001);
    assert_true(CPU_EQUAL(&load.idle, &idle));
    put("proc/loadavg", "0.10 0.20 0.30 17/400 999\n");
    assert_int_equal(regul_load_runnable("."), 17);
}

static void a_container_may_number_its_cpus_anew(void **state)
{
    (void)state;
    static struct regul_load load;
    cpu_set_t allowed = cpus(0x30), idle = cpus(0x20);
    put("proc/stat", "cpu  0 0 0 0\ncpu0 100 0 0 0\ncpu1 100 0 0 0\n");
    regul_load_read(&load, ".", &allowed, 0, REGUL_SECOND);
    put("proc/stat", "cpu  0 0 0 0\ncpu0 200 0 0 0\ncpu1 100 0 0 0\n");
    assert_true(regul_load_read(&load, ".", &allowed, 0, 2 * REGUL_SECOND));
    assert_near(load.other_cores, 1, 0.001);
    assert_true(CPU_EQUAL(&load.idle, &idle));
}

static void the_machine_has_cpus_that_a_container_hides(void **state)
{
    (void)state;
    cpu_set_t online, expected = cpus(0x3f);
    put("host/sys/devices/system/cpu/online", "0-1\n");
    put("host/sys/devices/system/cpu/present", "0-7\n");
    put("host/sys/devices/system/cpu/offline", "6-7,8-127\n");
    setenv("REGUL_ROOT", "host", 1);
    regul_load_online_cpus(&online);
    assert_true(CPU_EQUAL(&online, &expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_above_counts),
        cmocka_unit_test(a_container_on_version_one_sees_its_own_quota),
        cmocka_unit_test(a_long_line_of_mountinfo_is_skipped),
        cmocka_unit_test(mountinfo_escapes_spaces_and_backslashes),
        cmocka_unit_test(load_is_what_others_use_of_the_allowed_cpus),
        cmocka_unit_test(a_container_may_number_its_cpus_anew),
        cmocka_unit_test(the_machine_has_cpus_that_a_container_hides),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
