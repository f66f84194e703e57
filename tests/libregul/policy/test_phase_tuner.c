#include <stdlib.h>

#include "libregul/base/util.h"
#include "libregul/policy/parameters.h"
#include "libregul/policy/phase_tuner.h"
#include "tests/helpers/unit.h"

/* A call's time in each mode, in microseconds. A mode that is not listed takes the last. */
struct program {
    double runtime_fork_us, own_choices_us, one_core_us, other_us;
    bool one_region, no_carry, cores_fixed;
    int cores;
    double noise;
};

struct run {
    struct regul_phase_tuner tuner;
    struct regul_budget budget;
    int64_t now_ns;
    double calls, trial_calls;
    int fewest_cores;
    unsigned random;
};

static double call_us(const struct program *program, struct regul_phase_mode mode)
{
    if (mode.cores == 1)
        return program->one_core_us;
    if (!mode.own_fork && !program->no_carry)
        return program->runtime_fork_us;
    return mode.cores == 0 ? program->own_choices_us : program->other_us;
}

/* Returns the mean time of a call. */
static double run_for(struct run *run, const struct program *program, int64_t length_ns)
{
    struct regul_phase_tuner *tuner = &run->tuner;
    int cores = program->cores ? program->cores : 2;
    double calls_before = run->calls;
    for (int64_t end_ns = run->now_ns + length_ns; run->now_ns < end_ns;) {
        struct regul_phase_mode mode = regul_phase_next_mode(tuner);
        double noise = 1 + program->noise * (2.0 * rand_r(&run->random) / RAND_MAX - 1);
        int64_t elapsed_ns = regul_parameters.phase_slice_ns;
        double calls = (double)elapsed_ns / (1e3 * call_us(program, mode) * noise);
        int64_t work_ns = (int64_t)(calls * 1e3 * call_us(program, tuner->mode));
        int used = mode.cores ? MIN(mode.cores, cores) : cores;
        tuner->slice = (struct regul_phase_slice){
            elapsed_ns, work_ns, work_ns * used, (int64_t)calls, !program->one_region, true};
        run->calls += calls;
        run->trial_calls += tuner->on_trial ? calls : 0;
        run->fewest_cores = run->fewest_cores ? MIN(run->fewest_cores, used) : used;
        run->now_ns += elapsed_ns;
        regul_budget_fund(&run->budget, false, run->now_ns, run->now_ns);
        regul_phase_conclude(tuner,
                             &(struct regul_phase_inputs){cores, !program->no_carry, !program->cores_fixed,
                                                          run->now_ns, &run->budget});
    }
    return (double)length_ns / 1e3 / (run->calls - calls_before);
}

static void regions_that_gain_only_together_move_together(void **state)
{
    (void)state;
    struct run run = {0};
    const struct program program = {6, 4, 2, 4, .noise = 0.2};
    run_for(&run, &program, 50 * REGUL_MS);
    assert_int_equal(run.tuner.mode.cores, 1);
    assert_true(run_for(&run, &program, 5 * REGUL_SECOND) < 2 * 1.01);
    assert_near(run.tuner.default_slowdown, 3, 0.5);
}

static void trials_cost_under_a_percent_where_the_first_mode_is_best(void **state)
{
    (void)state;
    struct run run = {0};
    assert_true(run_for(&run, &(struct program){3.3, 3, 5.5, 3.1, .noise = 0.1}, 10 * REGUL_SECOND) <
                3 * 1.01);
    assert_true(run.tuner.mode.own_fork && run.trial_calls > 0);
}

static void the_runtime_gets_its_fork_back_if_that_is_faster(void **state)
{
    (void)state;
    struct run run = {0};
    run_for(&run, &(struct program){3, 4, 6, 4, .noise = 0.1}, 100 * REGUL_MS);
    assert_false(run.tuner.mode.own_fork);
    assert_near(run.tuner.default_slowdown, 1, 0.01);
}

static void a_change_in_the_calls_is_followed_soon(void **state)
{
    (void)state;
    struct run run = {0};
    run_for(&run, &(struct program){6, 4, 2, 4, .noise = 0.1}, 5 * REGUL_SECOND);
    const struct program larger = {7, 5, 9, 5, .noise = 0.1};
    run_for(&run, &larger, 30 * REGUL_MS);
    assert_true(run_for(&run, &larger, 300 * REGUL_MS) < 5 * 1.1);
}

static void rare_calls_keep_the_runtimes_fork_and_get_no_trials(void **state)
{
    (void)state;
    struct run run = {0};
    run_for(&run, &(struct program){250, 249, 100, 249, .noise = 0}, REGUL_SECOND);
    assert_true(!run.tuner.mode.own_fork && run.trial_calls == 0);
}

static void fixed_cores_and_a_lone_region_are_not_folded(void **state)
{
    (void)state;
    for (int fixed = 0; fixed < 2; fixed++) {
        struct run run = {0};
        run_for(&run, &(struct program){6, 4, 2, 4, .one_region = !fixed, .cores_fixed = fixed},
                REGUL_SECOND);
        assert_true(run.fewest_cores == 2 && run.tuner.mode.own_fork);
    }
}

static void without_carry_only_the_cores_are_tried(void **state)
{
    (void)state;
    struct run run = {0};
    run_for(&run, &(struct program){0, 4, 2, 4, .no_carry = true}, REGUL_SECOND);
    assert_true(run.tuner.mode.cores == 1 && !run.tuner.mode.own_fork);
}

static void a_large_team_tries_only_nearby_counts(void **state)
{
    (void)state;
    struct run run = {0};
    run_for(&run, &(struct program){6, 4, 400, 5, .cores = 256}, 5 * REGUL_SECOND);
    assert_int_equal(run.fewest_cores, 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regions_that_gain_only_together_move_together),
        cmocka_unit_test(trials_cost_under_a_percent_where_the_first_mode_is_best),
        cmocka_unit_test(the_runtime_gets_its_fork_back_if_that_is_faster),
        cmocka_unit_test(a_change_in_the_calls_is_followed_soon),
        cmocka_unit_test(rare_calls_keep_the_runtimes_fork_and_get_no_trials),
        cmocka_unit_test(fixed_cores_and_a_lone_region_are_not_folded),
        cmocka_unit_test(without_carry_only_the_cores_are_tried),
        cmocka_unit_test(a_large_team_tries_only_nearby_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
