/* The readers of /proc, and the wrapper of perf_event_open. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>

#include "libregul/sys/cgroup.h"
#include "libregul/sys/perf.h"
#include "libregul/sys/proc.h"
#include "tests/helpers/scratch.h"

static void proc_stat_gives_each_cpu_but_not_the_sum(void **state)
{
    (void)state;
    struct regul_cpu_ticks ticks;
    const char *cursor = "cpu  9 9 9 9\ncpu0 1 2 3 4\ncpu5 1 2 3 4 5 6 7 8\nintr 9\n";
    assert_true(regul_proc_stat_next(&cursor, &ticks));
    assert_true(ticks.cpu == 0 && ticks.user == 1 && ticks.idle == 4 && ticks.iowait == 0);
    assert_true(regul_proc_stat_next(&cursor, &ticks));
    assert_true(ticks.cpu == 5 && ticks.nice == 2 && ticks.system == 3 && ticks.softirq == 7);
    assert_false(regul_proc_stat_next(&cursor, &ticks));
    assert_null(regul_proc_stat_read(-1));
}

static void meminfo_is_in_bytes(void **state)
{
    (void)state;
    assert_in_range(regul_meminfo_bytes("MemAvailable:"), 16 << 20, regul_meminfo_bytes("MemTotal:"));
    assert_int_equal(regul_meminfo_bytes("Missing:"), -1);
}

static bool add_unless_99(pid_t id, void *sum)
{
    *(int *)sum += id;
    return id != 99;
}

static void walks_visit_every_thread_and_child_until_told_to_stop(void **state)
{
    (void)state;
    int threads = 0, children = 0, stopped = 0;
    put("task/1/children", "100 200 ");
    put("task/2/children", "400 ");
    put("other/1/children", "99 100 ");
    assert_true(regul_proc_each_id(AT_FDCWD, "task", add_unless_99, &threads));
    assert_true(regul_proc_each_child(AT_FDCWD, "task", add_unless_99, &children));
    assert_true(regul_proc_each_child(AT_FDCWD, "gone", add_unless_99, &children));
    assert_false(regul_proc_each_child(AT_FDCWD, "other", add_unless_99, &stopped));
    assert_true(threads == 3 && children == 700 && stopped == 99);
}

static void failures_are_reported(void **state)
{
    (void)state;
    char folder[PATH_MAX] = "stale";
    assert_false(regul_cgroup_find_own(folder, "no-such-controller"));
    assert_string_equal(folder, "");
    int result = regul_perf_open(&(struct perf_event_attr){.type = INT32_MAX}, 0, -1, -1);
    assert_true(result < 0 && result == -errno);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(proc_stat_gives_each_cpu_but_not_the_sum),
        cmocka_unit_test(meminfo_is_in_bytes),
        cmocka_unit_test(walks_visit_every_thread_and_child_until_told_to_stop),
        cmocka_unit_test(failures_are_reported),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
