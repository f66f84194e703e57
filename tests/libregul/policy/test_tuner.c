#include <stdlib.h>

#include "tests/helpers/simulator.h"
#include "tests/helpers/unit.h"

#define SEEDS 4
#define RUN_NS 5e9

static const int machines[] = {2, 3, 4, 8, 16, 64, 128, 256};

/* Every call takes some milliseconds on all cores, so that each is an observation with the full noise. */
static struct curve shape(int kind, int cores)
{
    const struct curve shapes[] = {
        {4e6 * cores, 0, 0, 0},                                        /* scales */
        {2e6, 0, 1, 0},                                                /* each core only adds contention */
        {1e6 * cores, 0, 9.0 / (cores * cores), 0},                    /* best on a third of the cores */
        {2e6 * cores, 0.01, 0.5 / (cores * cores), MAX(cores / 4, 1)}, /* memory-bound */
    };
    return shapes[kind];
}

static double best_ns(const struct curve *curve, int cores)
{
    double best = curve_ns(curve, 1);
    for (int count = 2; count <= cores; count++)
        best = fmin(best, curve_ns(curve, count));
    return best;
}

static void assert_near_best(const struct simulator *simulator, const struct curve *curve, int cores,
                             double limit)
{
    double ratio = curve_ns(curve, simulated_cores(simulator)) / best_ns(curve, cores);
    if (ratio > limit)
        fail_msg("%d of %d cores take %.3f times the best time", simulated_cores(simulator), cores, ratio);
}

static void settles_near_the_best_count(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < REGUL_COUNT(machines); machine++) {
        for (int kind = 0; kind < 4; kind++) {
            struct simulator simulator;
            struct curve curve = shape(kind, machines[machine]);
            simulator_init(&simulator, machines[machine], 0.02, kind);
            simulate(&simulator, &curve, 2000);
            assert_near_best(&simulator, &curve, machines[machine], 1.06);
            regul_tuner_free(&simulator.tuner);
        }
    }
}

static void does_not_flap_under_noise(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < REGUL_COUNT(machines); machine++) {
        for (int run = 0; run < 4 * SEEDS; run++) {
            struct simulator simulator;
            struct curve curve = shape(run % 4, machines[machine]);
            simulator_init(&simulator, machines[machine], 0.2, run);
            simulate(&simulator, &curve, 5000);
            simulator.moves = 0;
            double mean_ns = simulate(&simulator, &curve, 5000) / 5000;
            if (simulator.moves > 4 || mean_ns > 1.25 * best_ns(&curve, machines[machine]))
                fail_msg("%d cores, run %d: %d moves, %.3f times the best time", machines[machine], run,
                         simulator.moves, mean_ns / best_ns(&curve, machines[machine]));
            regul_tuner_free(&simulator.tuner);
        }
    }
}

static void follows_a_phase_change(void **state)
{
    (void)state;
    for (size_t machine = 0; machine < REGUL_COUNT(machines); machine++) {
        struct simulator simulator;
        simulator_init(&simulator, machines[machine], 0.05, machine);
        static const int phases[] = {0, 1, 0, 2, 1, 3, 0};
        for (size_t phase = 0; phase < REGUL_COUNT(phases); phase++) {
            struct curve curve = shape(phases[phase], machines[machine]);
            simulate(&simulator, &curve, 4000);
            assert_near_best(&simulator, &curve, machines[machine], 1.12);
        }
        regul_tuner_free(&simulator.tuner);
    }
}

static void notices_a_change_in_scaling_at_the_same_call_time(void **state)
{
    (void)state;
    struct simulator simulator;
    simulator_init(&simulator, 2, 0.02, 1);
    simulate(&simulator, &(struct curve){2e6, 0, 1, 0}, 3000);
    assert_int_equal(simulated_cores(&simulator), 1);
    simulate(&simulator, &(struct curve){2e6, 0, 0, 0}, 1500);
    assert_int_equal(simulated_cores(&simulator), 2);
    regul_tuner_free(&simulator.tuner);
}

static void trials_cost_a_scaling_region_little(void **state)
{
    (void)state;
    static const double lengths_ns[] = {2e4, 1e6, 5e7};
    for (size_t machine = 0; machine < REGUL_COUNT(machines); machine++) {
        for (size_t length = 0; length < REGUL_COUNT(lengths_ns); length++) {
            struct simulator simulator;
            struct curve curve = {lengths_ns[length] * machines[machine], 0, 0, 0};
            int calls = (int)(RUN_NS / lengths_ns[length]);
            simulator_init(&simulator, machines[machine], 0.05, length);
            assert_true(simulate(&simulator, &curve, calls) < 1.012 * RUN_NS);
            assert_true(simulator.trials > 0);
            regul_tuner_free(&simulator.tuner);
        }
    }
}

static int cores_for_speedup(double speedup, struct regul_policy policy)
{
    struct simulator simulator;
    simulator_init(&simulator, 2, 0.01, 1);
    simulator.inputs.policy = policy;
    simulate(&simulator, &(struct curve){4e6, 2 / speedup - 1, 0, 0}, 300);
    int cores = simulated_cores(&simulator);
    regul_tuner_free(&simulator.tuner);
    return cores;
}

static void gives_up_a_core_of_low_gain_only_if_somebody_waits(void **state)
{
    (void)state;
    assert_int_equal(cores_for_speedup(1.3, (struct regul_policy){0.4, false, 0}), 2);
    assert_int_equal(cores_for_speedup(1.3, (struct regul_policy){0.4, true, 0}), 1);
    assert_int_equal(cores_for_speedup(1.5, (struct regul_policy){0.4, true, 0}), 2);
    assert_int_equal(cores_for_speedup(1.5, (struct regul_policy){0.7, true, 0}), 1);
    assert_int_equal(cores_for_speedup(0.99, (struct regul_policy){0.4, false, 0}), 1);
    assert_int_equal(cores_for_speedup(2, (struct regul_policy){0.4, false, 1}), 1);
}

static void gives_each_workload_class_its_own_cores(void **state)
{
    (void)state;
    const struct curve tiny = {100, 0, 7, 0}, large = {2e7, 0, 0, 0};
    struct simulator simulator;
    simulator_init(&simulator, 2, 0.05, 1);
    double total_ns = 0;
    for (int round = 0; round < 40; round++)
        total_ns += simulate(&simulator, &tiny, 30000) + simulate(&simulator, &large, 4);
    assert_true(total_ns < 1.1 * 40 * (30000 * best_ns(&tiny, 2) + 4 * best_ns(&large, 2)));
    regul_tuner_free(&simulator.tuner);
}

/* Multigrid calls one region on every level in turn, so no call is like the last. */
static void is_not_fooled_by_a_cycle_of_sizes(void **state)
{
    (void)state;
    struct simulator simulator;
    simulator_init(&simulator, 2, 0.05, 1);
    double total_ns = 0, unregulated_ns = 0;
    for (int call = 0; call < 4000; call++) {
        struct curve level = {500 * pow(8, abs(call % 10 - 5)), 0, 0, 0};
        total_ns += simulate(&simulator, &level, 1);
        unregulated_ns += curve_ns(&level, 2);
    }
    assert_true(total_ns < 1.02 * unregulated_ns);
    regul_tuner_free(&simulator.tuner);
}

static void folds_short_calls_under_contention_and_unfolds_after_it(void **state)
{
    (void)state;
    const struct curve scales = {8e5, 0, 0, 0};
    struct simulator simulator;
    simulator_init(&simulator, 8, 0.02, 1);
    simulator.inputs.contended = true;
    simulator.inputs.free_cores = 4;
    simulate(&simulator, &scales, 100);
    assert_int_equal(simulated_cores(&simulator), 4);
    simulator.inputs.contended = false;
    simulate(&simulator, &scales, 20);
    assert_int_equal(simulated_cores(&simulator), 8);
    regul_tuner_free(&simulator.tuner);
}

static void folds_long_calls_under_contention_only_if_threads_are_bound(void **state)
{
    (void)state;
    const struct curve scales = {8e8, 0, 0, 0};
    for (int bound = 0; bound < 2; bound++) {
        struct simulator simulator;
        simulator_init(&simulator, 8, 0.02, 1);
        simulator.inputs.contended = true;
        simulator.inputs.free_cores = 4;
        simulator.inputs.bound = bound;
        simulate(&simulator, &scales, 100);
        assert_int_equal(simulated_cores(&simulator), bound ? 4 : 8);
        regul_tuner_free(&simulator.tuner);
    }
}

static void starts_from_cached_trials_and_corrects_stale_ones(void **state)
{
    (void)state;
    struct simulator first, second;
    struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
    simulator_init(&first, 2, 0.02, 1);
    assert_false(regul_tuner_summarize(&first.tuner, summaries));
    simulate(&first, &(struct curve){2e6, 0, 1, 0}, 100);
    assert_true(regul_tuner_summarize(&first.tuner, summaries));
    simulator_init(&second, 2, 0.02, 2);
    regul_tuner_restore(&second.tuner, summaries, &second.inputs);
    assert_int_equal(simulated_cores(&second), 1);
    simulate(&second, &(struct curve){2e6, 0, 0, 0}, 100);
    assert_int_equal(simulated_cores(&second), 2);
    regul_tuner_free(&first.tuner);
    regul_tuner_free(&second.tuner);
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
        cmocka_unit_test(settles_near_the_best_count),
        cmocka_unit_test(does_not_flap_under_noise),
        cmocka_unit_test(follows_a_phase_change),
        cmocka_unit_test(notices_a_change_in_scaling_at_the_same_call_time),
        cmocka_unit_test(trials_cost_a_scaling_region_little),
        cmocka_unit_test(gives_up_a_core_of_low_gain_only_if_somebody_waits),
        cmocka_unit_test(gives_each_workload_class_its_own_cores),
        cmocka_unit_test(is_not_fooled_by_a_cycle_of_sizes),
        cmocka_unit_test(folds_short_calls_under_contention_and_unfolds_after_it),
        cmocka_unit_test(folds_long_calls_under_contention_only_if_threads_are_bound),
        cmocka_unit_test(starts_from_cached_trials_and_corrects_stale_ones),
        cmocka_unit_test(reports_the_speedup_of_the_whole_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
