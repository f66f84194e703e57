#include <stdlib.h>

#include "libregul/policy/speedups.h"
#include "tests/helpers/unit.h"
#include "tests/simulator/simulation.h"

#define SEEDS 4

static const int sizes[] = {2, 3, 4, 8, 16, 64, 128, 256};
static const struct region contends = {.work_ns = 2e6, .sharing = 1}, scales = {.work_ns = 2e6};

/* Every call takes some milliseconds on all cores, so that each is an observation with the full noise. */
static struct region shape(int kind, int cpus)
{
    const struct region shapes[] = {
        {.work_ns = 4e6 * cpus},
        contends,
        {.work_ns = 1e6 * cpus, .sharing = 9.0 / (cpus * cpus)}, /* best on a third of the cores */
        {.work_ns = 1e6 * cpus, .saturation = MAX(cpus / 4, 1), .overload = 0.2},
    };
    return shapes[kind];
}

static double best_ns(const struct simulation *simulation, const struct region *region)
{
    const struct machine machine = simulation->timeline.machine;
    return fixed_call_ns(machine, region, best_fixed_cores(machine, region));
}

static void assert_near_best(const struct simulation *simulation, const struct region *region, double limit)
{
    const struct machine machine = simulation->timeline.machine;
    double ratio = fixed_call_ns(machine, region, simulated_cores(simulation)) / best_ns(simulation, region);
    if (ratio > limit)
        fail_msg("%d of %d cores take %.3f times the best time", simulated_cores(simulation), machine.cpus,
                 ratio);
}

static void does_not_flap_under_noise(void **state)
{
    (void)state;
    for (size_t size = 0; size < REGUL_COUNT(sizes); size++) {
        for (int run = 0; run < 4 * SEEDS; run++) {
            struct simulation simulation;
            struct region region = shape(run % 4, sizes[size]);
            simulation_init_plain(&simulation, sizes[size], 0.2, run);
            simulate(&simulation, &region, 5000);
            simulation.moves = 0;
            double ratio = simulate(&simulation, &region, 5000) / 5000 / best_ns(&simulation, &region);
            if (simulation.moves > 4 || ratio > 1.25)
                fail_msg("%d cores, run %d: %d moves, %.3f times the best time", sizes[size], run,
                         simulation.moves, ratio);
            simulation_free(&simulation);
        }
    }
}

static void follows_a_phase_change(void **state)
{
    (void)state;
    for (size_t size = 0; size < REGUL_COUNT(sizes); size++) {
        struct simulation simulation;
        simulation_init_plain(&simulation, sizes[size], 0.05, size);
        static const int phases[] = {0, 1, 0, 2, 1, 3, 0};
        for (size_t phase = 0; phase < REGUL_COUNT(phases); phase++) {
            struct region region = shape(phases[phase], sizes[size]);
            simulate(&simulation, &region, 4000);
            assert_near_best(&simulation, &region, 1.12);
        }
        simulation_free(&simulation);
    }
}

static void notices_a_change_in_scaling_at_the_same_call_time(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 2, 0.02, 1);
    simulate(&simulation, &contends, 3000);
    assert_int_equal(simulated_cores(&simulation), 1);
    simulate(&simulation, &scales, 1000);
    assert_int_equal(simulated_cores(&simulation), 2);
    simulation_free(&simulation);
}

static void long_calls_that_scale_are_tried_within_the_budget(void **state)
{
    (void)state;
    for (size_t size = 0; size < REGUL_COUNT(sizes); size++) {
        struct simulation simulation;
        struct region region = {.work_ns = 5e8 * sizes[size]};
        simulation_init_plain(&simulation, sizes[size], 0.05, size);
        assert_true(simulate(&simulation, &region, 400) < 1.01 * 400 * best_ns(&simulation, &region));
        assert_true(simulation.trials > 0);
        simulation_free(&simulation);
    }
}

static int cores_for_speedup(double speedup, double min_gain, bool job_waits, double quota)
{
    struct simulation simulation;
    simulation_init(&simulation, (struct machine){.cpus = 2, .noise = 0.01, .quota = quota}, 1);
    simulation.inputs.min_gain = min_gain;
    simulation.inputs.job_waits = job_waits;
    simulate(&simulation, &(struct region){.work_ns = 4e6, .sharing = 1 / speedup - 0.5}, 300);
    int cores = simulated_cores(&simulation);
    simulation_free(&simulation);
    return cores;
}

static void gives_up_a_core_of_low_gain_only_if_somebody_waits(void **state)
{
    (void)state;
    assert_int_equal(cores_for_speedup(1.3, 0.4, false, 0), 2);
    assert_int_equal(cores_for_speedup(1.3, 0.4, true, 0), 1);
    assert_int_equal(cores_for_speedup(1.5, 0.4, true, 0), 2);
    assert_int_equal(cores_for_speedup(1.5, 0.7, true, 0), 1);
    assert_int_equal(cores_for_speedup(0.99, 0.4, false, 0), 1);
    assert_int_equal(cores_for_speedup(2, 0.4, false, 1), 1);
}

static void lends_nothing_that_costs_time_with_a_max_slowdown_of_0(void **state)
{
    (void)state;
    const struct region weak = {.work_ns = 4e5, .serial = 0.6};
    struct simulation simulation;
    simulation_init_plain(&simulation, 4, 0.02, 1);
    simulation.inputs.job_waits = true;
    simulation.inputs.max_slowdown = 0;
    assert_true(simulate(&simulation, &weak, 10000) < 1.01 * 10000 * best_ns(&simulation, &weak));
    simulate(&simulation, &contends, 1000);
    assert_int_equal(simulated_cores(&simulation), 1);
    simulation_free(&simulation);
}

static void does_not_fold_for_a_job_that_gets_nothing_from_it(void **state)
{
    (void)state;
    const struct region weak = {.work_ns = 4e5, .serial = 0.6}, strong = {.work_ns = 4e5};
    struct simulation simulation;
    simulation_init_plain(&simulation, 2, 0.02, 1);
    simulation.inputs.job_waits = true;
    double weak_ns = 0;
    for (int call = 0; call < 20000; call++) {
        weak_ns += simulate_region(&simulation, 0, &weak, 1);
        simulate_region(&simulation, 1, &strong, 1);
    }
    assert_true(weak_ns < 1.05 * 20000 * best_ns(&simulation, &weak));
    simulation_free(&simulation);
}

static void gives_each_workload_class_its_own_cores(void **state)
{
    (void)state;
    const struct region tiny = {.work_ns = 100, .sharing = 7}, large = {.work_ns = 2e7};
    struct simulation simulation;
    simulation_init_plain(&simulation, 2, 0.05, 1);
    double total_ns = 0;
    for (int round = 0; round < 40; round++)
        total_ns += simulate(&simulation, &tiny, 30000) + simulate(&simulation, &large, 4);
    assert_true(total_ns <
                1.1 * 40 * (30000 * best_ns(&simulation, &tiny) + 4 * best_ns(&simulation, &large)));
    simulation_free(&simulation);
}

/* Multigrid calls one region on every level in turn, so no call is like the last. */
static void is_not_fooled_by_a_cycle_of_sizes(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 2, 0.05, 1);
    double total_ns = 0, unregulated_ns = 0;
    for (int call = 0; call < 4000; call++) {
        struct region level = {.work_ns = 500 * pow(8, abs(call % 10 - 5))};
        total_ns += simulate(&simulation, &level, 1);
        unregulated_ns += fixed_call_ns(simulation.timeline.machine, &level, 2);
    }
    assert_true(total_ns < 1.02 * unregulated_ns);
    simulation_free(&simulation);
}

static void folds_short_calls_under_contention_and_unfolds_after_it(void **state)
{
    (void)state;
    const struct region region = {.work_ns = 8e5};
    struct simulation simulation;
    simulation_init_plain(&simulation, 8, 0.02, 1);
    simulation.timeline.machine.competitors = 4;
    simulate(&simulation, &region, 1000);
    assert_int_equal(simulated_cores(&simulation), 4);
    simulation.timeline.machine.competitors = 0;
    simulate(&simulation, &region, 1000);
    assert_int_equal(simulated_cores(&simulation), 8);
    simulation_free(&simulation);
}

static void a_dynamic_loop_gets_all_the_free_cores(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init(&simulation, (struct machine){.cpus = 64, .competitors = 2, .noise = 0.02}, 1);
    simulate(&simulation, &(struct region){.work_ns = 2e7, .dynamic = true}, 2000);
    assert_int_equal(simulated_cores(&simulation), 62);
    simulation_free(&simulation);
}

static void folds_long_calls_under_contention_at_once_only_if_threads_are_bound(void **state)
{
    (void)state;
    for (int bound = 0; bound < 2; bound++) {
        struct simulation simulation;
        simulation_init(&simulation, (struct machine){.cpus = 8, .competitors = 7, .noise = 0.02}, 1);
        simulation.inputs.bound = bound;
        simulate(&simulation, &(struct region){.work_ns = 8e8}, 3);
        assert_int_equal(simulated_cores(&simulation) < 8, bound);
        simulation_free(&simulation);
    }
}

static void tries_no_count_that_cannot_run(void **state)
{
    (void)state;
    struct simulation simulation;
    const struct region region = shape(3, 64);
    simulation_init_plain(&simulation, 64, 0.02, 1);
    simulation.inputs.one_core_only = true;
    for (int call = 0; call < 20000; call++) {
        simulate(&simulation, &region, 1);
        assert_true(simulation.timeline.cores == 1 || simulation.timeline.cores == 64);
    }
    assert_true(simulation.trials > 0);
    simulation_free(&simulation);
}

static void rare_overruns_do_not_lift_a_limit_for_long(void **state)
{
    (void)state;
    struct regul_candidates candidates;
    regul_candidates_init(&candidates, 64, 64, 0);
    struct regul_workload_class *workload = regul_workload_allocate(&candidates);
    regul_workload_reset(workload, 0, 1e6, 0);
    workload->terms.limit = 8;
    regul_workload_suspend_folding(workload, 0, 0);
    assert_int_equal(candidates.cores[workload->controller.level], 8);
    for (int minute = 1; minute < 10; minute++)
        regul_workload_suspend_folding(workload, 0, 60 * REGUL_SECOND * minute);
    assert_true(workload->no_folding.length_ns < REGUL_SECOND / 4);
    free(workload);
}

static void a_prediction_folds_without_a_trial(void **state)
{
    (void)state;
    struct simulation simulation;
    simulation_init_plain(&simulation, 64, 0.02, 1);
    simulation.model_error = 0.03;
    simulate(&simulation, &(struct region){.work_ns = 1.6e9, .saturation = 16, .overload = 0.2}, 2);
    assert_int_equal(simulated_cores(&simulation), 16);
    assert_int_equal(simulation.trials, 0);
    assert_false(regul_speedup_now(&simulation.tuners[0], 1).measured);
    simulation_free(&simulation);
}

static void trials_overrule_a_wrong_prediction(void **state)
{
    (void)state;
    for (int only_model = 0; only_model < 2; only_model++) {
        struct simulation simulation;
        simulation_init_plain(&simulation, 2, 0.02, 1);
        simulation.inputs.estimator = only_model ? REGUL_ESTIMATOR_MODEL : REGUL_ESTIMATOR_AUTO;
        simulation.model_error = -0.7;
        simulate(&simulation, &scales, 200);
        assert_int_equal(simulated_cores(&simulation), only_model ? 1 : 2);
        assert_int_equal(regul_speedup_now(&simulation.tuners[0], 1).measured, !only_model);
        simulation_free(&simulation);
    }
}

static void a_speedup_is_predicted_until_one_core_has_been_tried(void **state)
{
    (void)state;
    const struct region region = {.work_ns = 6.4e7, .saturation = 32};
    struct simulation simulation;
    const struct regul_tuner *tuner = &simulation.tuners[0];
    simulation_init_plain(&simulation, 64, 0.01, 1);
    int top = regul_top_level(&tuner->candidates);
    simulate(&simulation, &region, 1);
    assert_true(regul_speedup_usual(tuner, top).value == 0);
    simulate(&simulation, &region, 500);
    assert_false(regul_speedup_usual(tuner, top).measured);
    assert_near(regul_speedup_usual(tuner, top).value, 32, 5);
    simulate(&simulation, &region, 200000);
    assert_true(regul_speedup_usual(tuner, top).measured);
    assert_near(regul_speedup_usual(tuner, top).value, 32, 1.5);
    simulation_free(&simulation);
}

static void starts_from_cached_trials_and_corrects_stale_ones(void **state)
{
    (void)state;
    for (int cpus = 2; cpus <= 64; cpus *= 32) {
        struct simulation first, second;
        struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
        struct region region = shape(cpus == 2 ? 1 : 3, cpus);
        simulation_init_plain(&first, cpus, 0.02, 1);
        assert_false(regul_tuner_summarize(&first.tuners[0], summaries));
        simulate(&first, &region, 500);
        assert_true(regul_tuner_summarize(&first.tuners[0], summaries));
        simulation_init_plain(&second, cpus, 0.02, 2);
        second.inputs.now_ns = (int64_t)second.timeline.now_ns;
        regul_tuner_restore(&second.tuners[0], summaries, &second.inputs);
        assert_int_equal(simulated_cores(&second), MAX(cpus / 4, 1));
        simulate(&second, &(struct region){.work_ns = region.work_ns}, 1000);
        assert_int_equal(simulated_cores(&second), cpus);
        simulation_free(&first);
        simulation_free(&second);
    }
}

static void reports_the_speedup_of_the_whole_run(void **state)
{
    (void)state;
    struct regul_speedup_history history = {0};
    for (int trial = 0; trial < 1000; trial++)
        regul_history_add(&history, trial < 100 ? 0.1 : trial < 850 ? 1.5 : 9);
    assert_near(history.median, 1.5, 0.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(does_not_flap_under_noise),
        cmocka_unit_test(follows_a_phase_change),
        cmocka_unit_test(notices_a_change_in_scaling_at_the_same_call_time),
        cmocka_unit_test(long_calls_that_scale_are_tried_within_the_budget),
        cmocka_unit_test(gives_up_a_core_of_low_gain_only_if_somebody_waits),
        cmocka_unit_test(lends_nothing_that_costs_time_with_a_max_slowdown_of_0),
        cmocka_unit_test(does_not_fold_for_a_job_that_gets_nothing_from_it),
        cmocka_unit_test(gives_each_workload_class_its_own_cores),
        cmocka_unit_test(is_not_fooled_by_a_cycle_of_sizes),
        cmocka_unit_test(folds_short_calls_under_contention_and_unfolds_after_it),
        cmocka_unit_test(a_dynamic_loop_gets_all_the_free_cores),
        cmocka_unit_test(folds_long_calls_under_contention_at_once_only_if_threads_are_bound),
        cmocka_unit_test(tries_no_count_that_cannot_run),
        cmocka_unit_test(rare_overruns_do_not_lift_a_limit_for_long),
        cmocka_unit_test(a_prediction_folds_without_a_trial),
        cmocka_unit_test(trials_overrule_a_wrong_prediction),
        cmocka_unit_test(a_speedup_is_predicted_until_one_core_has_been_tried),
        cmocka_unit_test(starts_from_cached_trials_and_corrects_stale_ones),
        cmocka_unit_test(reports_the_speedup_of_the_whole_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
