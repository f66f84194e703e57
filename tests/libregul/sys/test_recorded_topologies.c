/* The recorded machines are in tests/hwloc/linux of hwloc's repository, open-mpi/hwloc. TEST_TOPOLOGIES names
 * a folder in which they are unpacked. */
#include <limits.h>
#include <stdio.h>

#include "tests/helpers/choices.h"

static void load_recorded(const char *machine)
{
    char root[PATH_MAX];
    snprintf(root, sizeof root, "%s/%s", getenv("TEST_TOPOLOGIES"), machine);
    setenv("HWLOC_FSROOT", root, 1);
    setenv("HWLOC_COMPONENTS", "linux,stop", 1);
    load(root);
}

static void recorded_machines(void **state)
{
    (void)state;
    if (!getenv("TEST_TOPOLOGIES")) {
        puts("skipped: TEST_TOPOLOGIES names no folder with hwloc's recorded machines");
        skip();
    }
    load_recorded("20em64t-hybrid-1p6c2t+2ca4co1t"); /* six fast cores with SMT, and then eight slow ones */
    ASSERT_CHOICE(CPUS(0, 0, 2, 2, 4, 4), 3, CPUS(0, 19), .near_cpu = 15);
    ASSERT_CHOICE(CPUS(0, 0, 2, 2, 4, 4, 6, 6, 8, 8, 10, 10, 12, 13), 8, CPUS(0, 19), .near_cpu = 0);
    load_recorded("nvidia-dgx-gb10"); /* five slow Arm cores and five fast ones, twice */
    ASSERT_CHOICE(CPUS(5, 9, 15, 19), 10, CPUS(0, 19), .near_cpu = 0);
    load_recorded("128arm-2pa2n8cluster4co");
    ASSERT_CHOICE(CPUS(0, 1, 32, 33, 64, 65, 96, 97), 8, CPUS(0, 127), .near_cpu = 0,
                  .shares = {32, 32, 32, 32});
    load_recorded("32intel64-2p8co2t+8ve"); /* the siblings of CPUs 0 to 15 are 16 to 31 */
    ASSERT_CHOICE(CPUS(0, 15), 16, CPUS(0, 31), .near_cpu = 0, .shares = {16, 16});
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(recorded_machines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
