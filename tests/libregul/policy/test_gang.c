#include "libregul/base/util.h"
#include "libregul/policy/gang.h"
#include "tests/helpers/unit.h"

struct run {
    struct regul_gang gang;
    int64_t now_ns;
};

/* Waits, and then takes steps until the next verdict. Returns whether the team is then a member. */
static bool run_quantum(struct run *run, int64_t waited_ns, int64_t step_ns, bool folded, bool others)
{
    run->gang.waited_ns += waited_ns;
    run->now_ns += waited_ns;
    do
        run->now_ns += step_ns;
    while (!regul_gang_add_step(&run->gang, step_ns));
    regul_gang_conclude(&run->gang, folded, run->now_ns);
    regul_gang_meet(&run->gang, others);
    return run->gang.member;
}

static void only_slow_unfolded_and_fast_folded_steps_make_a_team_willing(void **state)
{
    (void)state;
    assert_true(run_quantum(&(struct run){0}, 0, 100 * REGUL_MS, false, true));
    assert_true(run_quantum(&(struct run){0}, 0, 10 * REGUL_US, true, true));
    assert_false(run_quantum(&(struct run){0}, 0, REGUL_MS, false, true));
    assert_false(run_quantum(&(struct run){0}, 0, REGUL_MS, true, true));
}

static void a_team_is_no_member_without_another(void **state)
{
    (void)state;
    struct run run = {0};
    assert_false(run_quantum(&run, 0, 100 * REGUL_MS, false, false));
    assert_true(run.gang.willing);
    assert_true(run_quantum(&run, 0, 100 * REGUL_MS, false, true));
    assert_false(run_quantum(&run, 100 * REGUL_MS, REGUL_MS, false, false));
}

static void a_lone_team_pauses_ever_more_rarely(void **state)
{
    (void)state;
    struct run run = {0};
    int pauses = 0;
    while (run.now_ns < 10 * REGUL_SECOND) {
        run_quantum(&run, 0, 20 * REGUL_MS, false, false);
        pauses += regul_gang_pauses(&run.gang, run.now_ns);
    }
    assert_in_range(pauses, 1, 8);
}

static void threads_that_spin_stay_until_the_membership_runs_out(void **state)
{
    (void)state;
    struct run run = {0};
    run_quantum(&run, 0, 100 * REGUL_MS, false, true);
    while (run_quantum(&run, 100 * REGUL_MS, REGUL_MS, false, true) && run.now_ns < 60 * REGUL_SECOND)
        continue;
    assert_in_range(run.now_ns, 8 * REGUL_SECOND, 9 * REGUL_SECOND);
    assert_true(run_quantum(&run, 0, 100 * REGUL_MS, false, true));
}

static void a_long_computation_leaves_and_rarely_waits_again(void **state)
{
    (void)state;
    struct run run = {0};
    int64_t waited_ns = 0;
    while (run.now_ns < 100 * REGUL_SECOND) {
        int64_t wait_ns = run.gang.member ? 100 * REGUL_MS : 0;
        waited_ns += wait_ns;
        run_quantum(&run, wait_ns, (run.gang.member ? 10 : 20) * REGUL_MS, false, true);
    }
    assert_in_range(waited_ns, 1, 3 * REGUL_SECOND);
}

static void a_member_that_never_has_to_wait_leaves(void **state)
{
    (void)state;
    struct run run = {0};
    run_quantum(&run, 0, 10 * REGUL_US, true, true);
    assert_true(run_quantum(&run, 0, REGUL_MS, false, true) && run_quantum(&run, 0, REGUL_MS, false, true));
    assert_false(run_quantum(&run, 0, REGUL_MS, false, true));
}

static void only_a_repeated_time_out_keeps_a_team_out_for_long(void **state)
{
    (void)state;
    struct run run = {0};
    regul_gang_time_out(&run.gang, REGUL_SECOND, run.now_ns);
    run.now_ns += REGUL_SECOND;
    assert_true(run_quantum(&run, 0, 100 * REGUL_MS, false, true));
    regul_gang_time_out(&run.gang, REGUL_SECOND, run.now_ns);
    run.now_ns += 40 * REGUL_SECOND;
    assert_false(run_quantum(&run, 0, 100 * REGUL_MS, false, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_slow_unfolded_and_fast_folded_steps_make_a_team_willing),
        cmocka_unit_test(a_team_is_no_member_without_another),
        cmocka_unit_test(a_lone_team_pauses_ever_more_rarely),
        cmocka_unit_test(threads_that_spin_stay_until_the_membership_runs_out),
        cmocka_unit_test(a_long_computation_leaves_and_rarely_waits_again),
        cmocka_unit_test(a_member_that_never_has_to_wait_leaves),
        cmocka_unit_test(only_a_repeated_time_out_keeps_a_team_out_for_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
