/* The memory that cgroup limits leave, read from a made-up tree. */
#include "daemon/admission.h"
#include "tests/helpers/scratch.h"

static void takes_the_tightest_limit_above_and_counts_the_cache_as_free(void **state)
{
    (void)state;
    put("two/own/memory.max", "max\n");
    assert_int_equal(admission_cgroup_free_bytes("two/own"), INT64_MAX);
    put("two/memory.max", "1000\n");
    put("two/memory.current", "900\n");
    put("two/memory.stat", "anon 600\ninactive_file 20\nactive_file 200\n");
    assert_int_equal(admission_cgroup_free_bytes("two/own"), 320);
    put("two/own/memory.max", "150\n");
    put("two/own/memory.current", "100\n");
    assert_int_equal(admission_cgroup_free_bytes("two/own"), 50);
}

static void reads_version_one(void **state)
{
    (void)state;
    put("one/memory.limit_in_bytes", "9223372036854771712\n");
    put("one/memory.usage_in_bytes", "900\n");
    put("one/memory.stat", "rss 1\ninactive_file 1\ntotal_inactive_file 20\ntotal_active_file 200\n");
    assert_int_equal(admission_cgroup_free_bytes("one"), INT64_MAX);
    put("one/memory.limit_in_bytes", "1000\n");
    assert_int_equal(admission_cgroup_free_bytes("one"), 320);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_tightest_limit_above_and_counts_the_cache_as_free),
        cmocka_unit_test(reads_version_one),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
