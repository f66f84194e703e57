/* The memory that cgroup limits leave, read from a made-up tree. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/cgroup.h"
#include "tests/unit/unit.h"

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void takes_the_tightest_limit_above_and_counts_the_cache_as_free(void **state)
{
    (void)state;
    assert_true(mkdir("two", 0700) == 0 && mkdir("two/own", 0700) == 0);
    put("two/own/memory.max", "max\n");
    assert_int_equal(cgroup_free_bytes("two/own"), INT64_MAX);
    put("two/memory.max", "1000\n");
    put("two/memory.current", "900\n");
    put("two/memory.stat", "anon 600\ninactive_file 20\nactive_file 200\n");
    assert_int_equal(cgroup_free_bytes("two/own"), 320);
    put("two/own/memory.max", "150\n");
    put("two/own/memory.current", "100\n");
    assert_int_equal(cgroup_free_bytes("two/own"), 50);
}

static void reads_version_one(void **state)
{
    (void)state;
    assert_int_equal(mkdir("one", 0700), 0);
    put("one/memory.limit_in_bytes", "9223372036854771712\n");
    put("one/memory.usage_in_bytes", "900\n");
    put("one/memory.stat", "rss 1\ninactive_file 1\ntotal_inactive_file 20\ntotal_active_file 200\n");
    assert_int_equal(cgroup_free_bytes("one"), INT64_MAX);
    put("one/memory.limit_in_bytes", "1000\n");
    assert_int_equal(cgroup_free_bytes("one"), 320);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_tightest_limit_above_and_counts_the_cache_as_free),
        cmocka_unit_test(reads_version_one),
    };
    char folder[] = "/tmp/regul-cgroup-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) < 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures;
}
