#include "libregul/policy/curve.h"
#include "libregul/policy/logarithm.h"
#include "libregul/policy/types.h"
#include "tests/helpers/unit.h"

static void assert_candidates(int team, int cpus, int limit, const short *expected, int count)
{
    struct regul_candidates candidates;
    regul_candidates_init(&candidates, team, cpus, limit);
    assert_int_equal(candidates.levels, count);
    assert_memory_equal(candidates.cores, expected, count * sizeof *expected);
}

#define ASSERT_CANDIDATES(team, cpus, limit, ...)                                                            \
    assert_candidates(team, cpus, limit, (short[]){__VA_ARGS__},                                             \
                      sizeof((short[]){__VA_ARGS__}) / sizeof(short))

static void candidates_come_from_whole_shares(void **state)
{
    (void)state;
    ASSERT_CANDIDATES(1, 8, 0, 1);
    ASSERT_CANDIDATES(2, 2, 0, 1, 2);
    ASSERT_CANDIDATES(4, 1, 0, 1, 1);
    ASSERT_CANDIDATES(4, 2, 0, 1, 2, 2);
    ASSERT_CANDIDATES(64, 64, 0, 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 48, 64);
    ASSERT_CANDIDATES(64, 64, 62, 1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 62, 64);
    ASSERT_CANDIDATES(64, 64, 10, 1, 2, 3, 4, 6, 8, 10, 16, 22, 32, 48, 64);
}

static void candidates_rise_from_one_core_for_every_team(void **state)
{
    (void)state;
    for (int team = 2; team <= REGUL_MAX_CORES; team++)
        for (int cpus = 1; cpus <= REGUL_MAX_CORES; cpus += 1 + cpus / 8) {
            struct regul_candidates candidates;
            regul_candidates_init(&candidates, team, cpus, cpus / 3);
            int top = regul_top_level(&candidates);
            assert_in_range(top, 1, REGUL_MAX_LEVELS - 2);
            assert_int_equal(candidates.cores[0], 1);
            assert_int_equal(candidates.cores[top], team < cpus ? team : cpus);
            for (int level = 1; level <= top; level++)
                assert_true(candidates.cores[level] >
                            candidates.cores[level - 1] - (level == top && team > cpus));
        }
}

static void the_logarithm_agrees_with_libm(void **state)
{
    (void)state;
    for (int step = -3000; step <= 3000; step++) {
        double power = step * 0.0137;
        assert_near(regul_exp(power) / exp(power), 1, 1e-8);
        assert_near(regul_log(exp(power)), power, 1e-8);
    }
    assert_true(isfinite(regul_exp(1e9)) && regul_exp(-1e9) > 0);
}

struct fixture {
    struct regul_candidates candidates;
    struct regul_curve curve;
    float storage[REGUL_MAX_LEVELS * (REGUL_MAX_LEVELS + 1)];
    int top;
};

static void start(struct fixture *fixture)
{
    regul_candidates_init(&fixture->candidates, 64, 64, 0);
    regul_curve_init(&fixture->curve, &fixture->candidates, fixture->storage);
    fixture->top = regul_top_level(&fixture->candidates);
}

static bool add(struct fixture *fixture, int cores, double slowdown)
{
    struct regul_trial trial = {regul_candidates_find(&fixture->candidates, cores), fixture->top, slowdown,
                                0.0025};
    return regul_curve_add_trial(&fixture->curve, &fixture->candidates, trial);
}

static double slowdown_on(const struct fixture *fixture, int cores)
{
    return regul_curve_slowdown(&fixture->curve, regul_candidates_find(&fixture->candidates, cores),
                                fixture->top);
}

static void trials_are_averaged_and_tell_about_other_levels(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture);
    assert_near(slowdown_on(&fixture, 16), log(4), 1e-5);
    for (int trial = 0; trial < 4; trial++)
        assert_true(add(&fixture, 32, trial % 2 ? 0.05 : -0.05));
    assert_near(slowdown_on(&fixture, 32), 0, 0.005);
    assert_near(regul_curve_variance(&fixture.curve, fixture.top - 2, fixture.top), 0.0025 / 4, 1e-5);
    assert_true(slowdown_on(&fixture, 16) < log(2));
    assert_false(regul_curve_is_measured(&fixture.curve, fixture.top - 3));
}

static void one_surprise_is_set_aside_and_a_second_is_believed(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture);
    add(&fixture, 32, 0);
    assert_false(add(&fixture, 32, 2));
    assert_near(slowdown_on(&fixture, 32), 0, 0.01);
    assert_true(add(&fixture, 16, 0.7)); /* a trial elsewhere does not settle it */
    assert_true(add(&fixture, 32, 2));
    assert_near(slowdown_on(&fixture, 32), 2, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(candidates_come_from_whole_shares),
        cmocka_unit_test(candidates_rise_from_one_core_for_every_team),
        cmocka_unit_test(the_logarithm_agrees_with_libm),
        cmocka_unit_test(trials_are_averaged_and_tell_about_other_levels),
        cmocka_unit_test(one_surprise_is_set_aside_and_a_second_is_believed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
