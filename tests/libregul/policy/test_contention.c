#include "libregul/base/util.h"
#include "libregul/policy/contention.h"
#include "libregul/policy/lending.h"
#include "tests/helpers/unit.h"

static const struct regul_demand both_of_two = {.cpus = 2, .wanted = 2, .awake = 2};

static void sample_run_queue(struct regul_contention *contention, int runnable, int times, int64_t now_ns)
{
    while (times-- > 0)
        regul_contention_add_run_queue(contention, both_of_two, runnable, false, now_ns);
}

static void a_briefly_runnable_thread_is_not_contention(void **state)
{
    (void)state;
    struct regul_contention contention = {0};
    for (int round = 0; round < 10; round++) {
        sample_run_queue(&contention, 3, 2, 0);
        assert_false(contention.contended);
        sample_run_queue(&contention, 2, 2, 0);
    }
    sample_run_queue(&contention, 3, 3, 0);
    assert_true(contention.contended);
    assert_int_equal(contention.free_cores, 1);
    sample_run_queue(&contention, 1, 3, 0);
    assert_false(contention.contended);
}

static void the_first_sample_counts_at_once_and_is_soon_checked(void **state)
{
    (void)state;
    struct regul_contention contention = {0};
    regul_contention_add_run_queue(&contention, (struct regul_demand){16, 16, 1}, 17, true, 0);
    assert_true(contention.contended && contention.unsure);
    assert_int_equal(contention.free_cores, 8);
    sample_run_queue(&contention, 1, 2, 0);
    assert_false(contention.contended);
}

static void others_that_fit_beside_the_team_are_not_contention(void **state)
{
    (void)state;
    struct regul_contention contention = {0};
    regul_contention_add_busy_time(&contention, (struct regul_demand){16, 8, 8}, 8, 0);
    assert_false(contention.contended);
    regul_contention_add_busy_time(&contention, (struct regul_demand){16, 8, 8}, 11, 0);
    assert_true(contention.contended);
    assert_int_equal(contention.free_cores, 5);
}

static void two_busy_threads_are_contention_on_a_large_machine(void **state)
{
    (void)state;
    struct regul_contention contention = {0};
    const struct regul_demand all = {256, 256, 256};
    regul_contention_add_busy_time(&contention, all, 0.3, 0);
    assert_false(contention.contended);
    regul_contention_add_busy_time(&contention, all, 1, 0); /* each gets half a core beside the team */
    for (int sample = 0; sample < 10; sample++)
        regul_contention_add_run_queue(&contention, all, 3, false, 0); /* a serial phase */
    assert_true(contention.contended);
}

static void runnable_threads_that_take_no_time_are_ignored(void **state)
{
    (void)state;
    struct regul_contention contention = {0};
    sample_run_queue(&contention, 3, 5, 0);
    regul_contention_add_busy_time(&contention, both_of_two, 0, 0);
    assert_true(contention.contended);
    regul_contention_add_busy_time(&contention, both_of_two, 0, 0);
    sample_run_queue(&contention, 3, 5, REGUL_MS);
    assert_false(contention.contended);
    sample_run_queue(&contention, 3, 5, REGUL_SECOND);
    assert_true(contention.contended);
}

#define REMEMBERED 2

static struct regul_lending lending;
static int64_t lending_now_ns;

/* Makes calls a millisecond apart. Returns how many of them had lent cores. */
static int lent_calls(int region, int cores, int calls, bool trial)
{
    int lent = 0;
    for (int i = 0; i < calls; i++) {
        struct regul_lending_call call = {1 + region, cores, trial, REGUL_US, region == REMEMBERED};
        regul_lending_update(&lending, call, lending_now_ns += REGUL_MS);
        lent += lending.claimed < 4;
    }
    return lent;
}

static void reset_lending(void)
{
    lending = (struct regul_lending){0};
    lent_calls(0, 4, 1, false);
}

static void cores_are_lent_for_a_phase_and_reclaimed_at_once(void **state)
{
    (void)state;
    reset_lending();
    for (int call = 0; call < 1000; call++)
        assert_int_equal(lent_calls(0, call % 2 ? 4 : 1, 1, false), 0);
    for (int call = 0; call < 100; call++)
        lent_calls(0, call % 2 ? 2 : 1, 1, false);
    assert_int_equal(lending.claimed, 2);
    assert_int_equal(lent_calls(0, 4, 1, false), 0);
    struct regul_lending_call long_call = {.cores = 1, .expected_ns = REGUL_SECOND};
    assert_true(regul_lending_update(&lending, long_call, lending_now_ns));
}

static void a_phase_that_has_lasted_before_is_lent_at_once(void **state)
{
    (void)state;
    reset_lending();
    assert_int_equal(lent_calls(0, 1, 100, false), 96);
    lent_calls(0, 4, 1, false);
    assert_int_equal(lent_calls(1, 1, 2, false), 0); /* another region's phase is not known to last */
    lent_calls(0, 4, 1, false);
    assert_int_equal(lent_calls(0, 1, 50, false), 50);
    assert_int_equal(lent_calls(0, 4, 1, true), 0);
    assert_int_equal(lent_calls(0, 1, 50, false), 50); /* a trial does not end it */
    lent_calls(0, 4, 1, false);
    assert_int_equal(lent_calls(0, 1, 1, false), 1);
    lent_calls(0, 4, 1, false);
    assert_int_equal(lent_calls(0, 1, 1, false), 0); /* the last one was brief */
    lent_calls(0, 4, 1, false);
    assert_int_equal(lent_calls(REMEMBERED, 1, 1, false), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_briefly_runnable_thread_is_not_contention),
        cmocka_unit_test(the_first_sample_counts_at_once_and_is_soon_checked),
        cmocka_unit_test(others_that_fit_beside_the_team_are_not_contention),
        cmocka_unit_test(two_busy_threads_are_contention_on_a_large_machine),
        cmocka_unit_test(runnable_threads_that_take_no_time_are_ignored),
        cmocka_unit_test(cores_are_lent_for_a_phase_and_reclaimed_at_once),
        cmocka_unit_test(a_phase_that_has_lasted_before_is_lent_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
