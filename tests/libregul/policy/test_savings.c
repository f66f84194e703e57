#include "libregul/policy/savings.h"
#include "libregul/policy/speedups.h"
#include "report/run/estimate.h"
#include "tests/helpers/unit.h"
#include "tests/simulator/simulation.h"

#define CALLS 40000

static const struct region scales = {.work_ns = 4e5}, contends = {.work_ns = 5e4, .sharing = 0.8},
                           peaks = {.work_ns = 2e5, .sharing = 0.12, .dynamic = true};

struct outcome {
    double default_ns, true_saved_ns;
    struct regul_estimate estimate;
};

static struct outcome run(struct simulation *simulation, int cores, const struct region *first,
                          const struct region *second)
{
    const struct machine machine = simulation->timeline.machine;
    struct outcome outcome = {
        .default_ns = CALLS * (fixed_call_ns(machine, first, cores) + fixed_call_ns(machine, second, cores))};
    double time_ns = simulate(simulation, first, CALLS);
    time_ns += simulate(simulation, second, CALLS);
    outcome.true_saved_ns = outcome.default_ns - time_ns;
    struct regul_region_stats entry = {
        .time_ns = (int64_t)time_ns, .team = cores, .full_cores = cores, .savings = simulation->savings};
    regul_estimate_add(&outcome.estimate, &entry);
    simulation_free(simulation);
    return outcome;
}

static void the_estimate_is_near_the_truth(void **state)
{
    (void)state;
    const struct region *runs[][2] = {
        {&scales, &scales}, {&contends, &contends}, {&peaks, &peaks}, {&contends, &scales}};
    for (size_t i = 0; i < REGUL_COUNT(runs); i++)
        for (int cores = 2; cores <= 8; cores *= 2)
            for (int seed = 1; seed <= 3; seed++) {
                struct simulation simulation;
                simulation_init_plain(&simulation, cores, 0.05, seed);
                struct outcome outcome = run(&simulation, cores, runs[i][0], runs[i][1]);
                assert_near(outcome.estimate.saved_ns / outcome.default_ns,
                            outcome.true_saved_ns / outcome.default_ns, 0.04);
            }
}

static void trials_and_lent_cores_count_as_losses(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 4, 0, 1);
    struct outcome outcome = run(&simulation, 4, &scales, &scales);
    assert_true(outcome.estimate.saved_ns < 0);
    assert_near(outcome.estimate.saved_ns / outcome.true_saved_ns, 1, 0.1);

    const struct region weak = {.work_ns = 2e5, .serial = 0.7};
    simulation_init_plain(&simulation, 4, 0.02, 1);
    simulation.inputs.job_waits = true;
    outcome = run(&simulation, 4, &weak, &weak);
    assert_true(outcome.true_saved_ns < -0.2 * outcome.default_ns);
    assert_near(outcome.estimate.saved_ns / outcome.true_saved_ns, 1, 0.1);
}

static void a_stall_in_a_trial_is_no_saving(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 2, 0.02, 1);
    const struct region stalled = {.work_ns = 200 * contends.work_ns, .sharing = contends.sharing};
    simulate(&simulation, &contends, CALLS);
    while (simulation.tuners[0].step != REGUL_ON_TRIAL || simulation.tuners[0].batch.cold)
        simulate(&simulation, &contends, 1);
    simulate(&simulation, &stalled, 1);
    simulation.savings = (struct regul_savings_stats){0};
    struct outcome outcome = run(&simulation, 2, &contends, &contends);
    assert_near(outcome.estimate.saved_ns / outcome.true_saved_ns, 1, 0.1);
}

static void the_best_fixed_setting_is_the_curves_peak(void **state)
{
    (void)state;
    const struct {
        const struct region *region;
        int threads;
    } cases[] = {{&scales, 0}, {&contends, 1}, {&peaks, 3}};
    for (size_t i = 0; i < REGUL_COUNT(cases); i++) {
        struct simulation simulation;
        simulation_init_plain(&simulation, 8, 0.02, 1);
        struct outcome outcome = run(&simulation, 8, cases[i].region, cases[i].region);
        assert_int_equal(regul_estimate_best_threads(&outcome.estimate, 0.05 * outcome.default_ns),
                         cases[i].threads);
    }
}

static void trials_of_short_calls_say_nothing_of_untried_long_ones(void **state)
{
    (void)state;
    /* Unfolded, the short calls would take 3 s and the long ones 2 s. On one core they take 0.3 s and up to 4
     * s. */
    struct regul_region_stats entry = {.time_ns = 2300000000,
                                       .team = 2,
                                       .full_cores = 2,
                                       .reason = REGUL_WHY_MIXED,
                                       .savings = {.saved_ns = 2.7e9,
                                                   .fixed_cores = {1},
                                                   .fixed = {{.unfolded_ns = 3e9, .folded_ns = 0.3e9}}}};
    struct regul_estimate estimate = {0};
    regul_estimate_add(&estimate, &entry);
    assert_near(estimate.threads[1].saved_ns, 0.7e9, 1e6);
}

static void time_under_contention_is_unknown(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 4, 0.02, 1);
    simulation.timeline.machine.competitors = 3;
    struct outcome outcome = run(&simulation, 4, &scales, &scales);
    assert_true(outcome.estimate.saved_ns == 0);
    assert_near((double)outcome.estimate.unknown_ns[REGUL_UNKNOWN_CONTENTION] /
                    (outcome.default_ns - outcome.true_saved_ns),
                1, 0.01);
    assert_int_equal(regul_estimate_best_threads(&outcome.estimate, 0), 0);
}

static void no_speedup_is_shown_under_contention(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 4, 0.02, 1);
    simulation.timeline.machine.competitors = 1;
    simulate(&simulation, &scales, CALLS);
    const struct regul_tuner *tuner = &simulation.tuners[0];
    assert_true(regul_speedup_now(tuner, regul_top_level(&tuner->candidates)).value > 0);
    assert_true(regul_speedup_shown(tuner, regul_top_level(&tuner->candidates)).value == 0);
    simulation_free(&simulation);
}

static void stalled_calls_give_short_ones_no_saving(void **state)
{
    (void)state;
    struct regul_tuner tuner;
    regul_tuner_init(&tuner, 2, 2);
    assert_near(regul_savings_default_ns(&tuner, 2, 3000, 3500, 0), 6000, 1);
    assert_near(regul_savings_default_ns(&tuner, 2, 4e6, 3000, 0), 6000, 1);
    assert_true(regul_savings_default_ns(&tuner, 300, 250, 250, 0) == 0);
    regul_tuner_free(&tuner);
}

static void the_unknown_time_is_a_part_of_the_regions(void **state)
{
    (void)state;
    struct regul_region_stats entry = {.time_ns = 1000,
                                       .way = REGUL_WAY_CARRY,
                                       .savings.unknown_ns = {[REGUL_UNKNOWN_CONTENTION] = 1500, 500}};
    struct regul_estimate estimate = {0};
    regul_estimate_add(&estimate, &entry);
    assert_int_equal(estimate.unknown_ns[REGUL_UNKNOWN_CONTENTION], 750);
    assert_int_equal(estimate.unknown_ns[REGUL_UNKNOWN_LIMIT], 250);
    assert_int_equal(estimate.unknown_ns[REGUL_UNKNOWN_UNTRIED], 0);
}

static void calls_with_reguls_fork_advise_no_team_of_several(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 8, 0.02, 1);
    simulation.inputs.default_slowdown = 1.5;
    struct outcome outcome = run(&simulation, 8, &peaks, &peaks);
    assert_in_range(regul_estimate_best_threads(&outcome.estimate, 0), 0, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_estimate_is_near_the_truth),
        cmocka_unit_test(trials_and_lent_cores_count_as_losses),
        cmocka_unit_test(a_stall_in_a_trial_is_no_saving),
        cmocka_unit_test(the_best_fixed_setting_is_the_curves_peak),
        cmocka_unit_test(trials_of_short_calls_say_nothing_of_untried_long_ones),
        cmocka_unit_test(time_under_contention_is_unknown),
        cmocka_unit_test(no_speedup_is_shown_under_contention),
        cmocka_unit_test(stalled_calls_give_short_ones_no_saving),
        cmocka_unit_test(the_unknown_time_is_a_part_of_the_regions),
        cmocka_unit_test(calls_with_reguls_fork_advise_no_team_of_several),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
