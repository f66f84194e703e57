#include "libregul/store/stored_summary.h"
#include "tests/helpers/unit.h"

static void a_summary_survives_packing(void **state)
{
    (void)state;
    const struct regul_trial_summary summary = {2.5e6F, 0.1F, 0.03F, {{1, 3.2F}, {32, -0.14F}, {1000, 99}}};
    union regul_stored_summary stored = regul_summary_pack(&summary);
    struct regul_trial_summary found = regul_summary_unpack(&stored, 64, 64);
    assert_near(found.unfolded_ns, 2.5e6, 0);
    assert_near(found.noise, 0.1, 0.003);
    assert_near(found.error, 0.03, 0.003);
    assert_int_equal(found.points[1].cores, 32);
    assert_near(found.points[1].slowdown, -0.14, 0.001);
    assert_near(found.points[2].slowdown, 16, 0.001);
    assert_int_equal(found.points[3].cores, 0);
    assert_true(stored.first.trials > 5); /* so the first release ignores it */
}

static int best_cores_of_version_1(int level, int team, int cpus)
{
    const union regul_stored_summary stored = {.first = {1e6F, 0.1F, {0.05F, 2}, level, 3}};
    struct regul_trial_summary found = regul_summary_unpack(&stored, team, cpus);
    if (found.unfolded_ns > 0) {
        assert_int_equal(found.points[0].cores, 1);
        assert_near(found.points[0].slowdown, log(20), 1e-5);
        assert_near(found.points[1].slowdown, -log(2), 1e-5);
    }
    return found.points[1].cores;
}

static void version_1_keeps_its_core_counts(void **state)
{
    (void)state;
    static const int of_64[] = {1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 0};
    for (int level = 0; level < (int)REGUL_COUNT(of_64); level++)
        assert_int_equal(best_cores_of_version_1(level, 64, 64), of_64[level]);
    assert_int_equal(best_cores_of_version_1(0, 2, 2), 1);
    assert_int_equal(best_cores_of_version_1(1, 2, 2), 0);
    assert_int_equal(best_cores_of_version_1(1, 4, 2), 2);
    assert_int_equal(best_cores_of_version_1(-1, 4, 2), 0);
}

static void nonsense_gives_an_empty_summary(void **state)
{
    (void)state;
    const union regul_stored_summary cases[] = {
        {.first = {NAN, 0.1F, {1, 1}, 0, 3}},
        {.first = {1e6F, 0.1F, {0, 1}, 0, 3}},
        {.first = {1e6F, 0.1F, {1, 1}, 0, 0}},
        {.second = {.unfolded_ns = 1e6F, .version = 3}},
    };
    for (size_t i = 0; i < REGUL_COUNT(cases); i++)
        assert_true(regul_summary_unpack(&cases[i], 2, 2).unfolded_ns == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_survives_packing),
        cmocka_unit_test(version_1_keeps_its_core_counts),
        cmocka_unit_test(nonsense_gives_an_empty_summary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
