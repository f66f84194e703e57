/* Holds the controller to its targets on simulated machines of 4 to 256 cores, and prints the figures.
 * With SIMULATION_DETAILS set, it also prints each run. SIMULATION_SEED chooses other noise. */
#include <stdio.h>
#include <stdlib.h>

#include "libregul/policy/speedups.h"
#include "tests/helpers/unit.h"
#include "tests/simulator/simulation.h"

#define RUN_NS 1e10
#define DRIFT 0.3 /* the work of a call swings by this part in the course of a run */
#define DRIFT_STEPS 50

static const int sizes[] = {4, 16, 64, 256};
static const double lengths_ns[] = {1e5, 1.5e6, 2e7}; /* of an unfolded call, before its synchronization */

enum kind {
    SCALES,
    SCALES_DYNAMIC,
    SATURATES_AT_HALF,
    SATURATES_EARLY,
    SHARES_LINES,
    ALL_ATOMICS,
    MOSTLY_SERIAL,
    MANY_BARRIERS,
    TURNS_ONLY,
    KINDS
};

static const char *const kind_names[] = {"scales",          "scales, dynamic", "saturates at half",
                                         "saturates early", "shares lines",    "all atomics",
                                         "mostly serial",   "many barriers",   "turns only"};

static struct region region_of(enum kind kind, int cpus, double length_ns)
{
    double n = cpus;
    const struct region regions[] = {
        [SCALES] = {.work_ns = length_ns * n},
        [SCALES_DYNAMIC] = {.work_ns = length_ns * n, .dynamic = true},
        [SATURATES_AT_HALF] = {.work_ns = length_ns * n / 2, .saturation = n / 2, .overload = 0.15},
        [SATURATES_EARLY] = {.work_ns = length_ns * n / 4,
                             .saturation = n / 3.5,
                             .overload = 0.1,
                             .dynamic = true},
        [SHARES_LINES] = {.work_ns = length_ns * n / 10, .sharing = 9 / (n * n)},
        [ALL_ATOMICS] = {.work_ns = length_ns / 2, .sharing = 1.5 / n, .serial = 0.9},
        [MOSTLY_SERIAL] = {.work_ns = length_ns * 3, .serial = 0.3},
        [MANY_BARRIERS] = {.work_ns = length_ns, .barriers = (int)fmin(length_ns / 2000, 200)},
        [TURNS_ONLY] = {.work_ns = length_ns * n / 4,
                        .saturation = n / 4,
                        .overload = 0.2,
                        .turns_only = true},
    };
    return regions[kind];
}

enum design {
    PLAIN,
    NUMA_WITH_SMT,
    HYBRID,
    DESIGNS
};

static const char *const design_names[] = {"plain", "NUMA, SMT", "hybrid"};

static struct machine machine_of(enum design design, int cpus)
{
    return (struct machine){.cpus = cpus,
                            .nodes = design == NUMA_WITH_SMT && cpus >= 16 ? 2 + 2 * (cpus > 64) : 1,
                            .smt = design == NUMA_WITH_SMT,
                            .slow = design == HYBRID ? 0.5 : 0,
                            .noise = 0.05,
                            .stalls = 20};
}

/* Goes through every size, design, kind and length. */
struct scenario {
    int index;
    enum design design;
    enum kind kind;
    struct machine machine;
    struct region region;
    double length_ns;
    bool in_cpuset;
};

static bool next_scenario(struct scenario *scenario)
{
    int rest = scenario->index++;
    scenario->length_ns = lengths_ns[rest % REGUL_COUNT(lengths_ns)];
    rest /= REGUL_COUNT(lengths_ns);
    scenario->kind = rest % KINDS;
    rest /= KINDS;
    scenario->design = rest % DESIGNS;
    rest /= DESIGNS;
    if (rest >= (int)REGUL_COUNT(sizes))
        return false;
    scenario->machine = machine_of(scenario->design, sizes[rest]);
    scenario->region = region_of(scenario->kind, sizes[rest], scenario->length_ns);
    return true;
}

static void start(struct simulation *simulation, const struct scenario *scenario)
{
    const char *seed = getenv("SIMULATION_SEED");
    simulation_init(simulation, scenario->machine,
                    scenario->index + (seed ? 1000 * strtoull(seed, NULL, 10) : 0));
    simulation->in_cpuset = scenario->in_cpuset;
}

struct figures {
    int count;
    int low; /* the figures below 0.9 */
    double sum, least, most;
};

static void add_figure(struct figures *figures, double value, const struct scenario *scenario,
                       const struct simulation *simulation, int best_cores)
{
    figures->least = figures->count ? fmin(figures->least, value) : value;
    figures->most = fmax(figures->most, value);
    figures->sum += value;
    figures->count++;
    figures->low += value < 0.9;
    if (getenv("SIMULATION_DETAILS"))
        printf("%.3f: %d cores, %s, %s, calls of %g ms: on %d, best %d, %d moves, %d trials\n", value,
               scenario->machine.cpus, design_names[scenario->design], kind_names[scenario->kind],
               scenario->length_ns / 1e6, simulated_cores(simulation), best_cores, simulation->moves,
               simulation->trials);
}

/* Returns the mean. */
static double report(const char *what, const struct figures *figures)
{
    assert_true(figures->count > 0);
    printf("simulated: %s: mean %.3f, from %.3f to %.3f in %d runs\n", what, figures->sum / figures->count,
           figures->least, figures->most, figures->count);
    return figures->sum / figures->count;
}

/* Runs what takes about RUN_NS on those fixed cores, with drift. Returns the time over the time on them. */
static double run_against(struct simulation *simulation, const struct scenario *scenario, int cores)
{
    double call_ns = fixed_call_ns(scenario->machine, &scenario->region, cores), time_ns = 0, fixed_ns = 0;
    int calls = (int)ceil(RUN_NS / DRIFT_STEPS / call_ns);
    for (int step = 0; step < DRIFT_STEPS; step++) {
        struct region region = scenario->region;
        region.work_ns *= 1 + DRIFT * sin(2 * M_PI * step / DRIFT_STEPS);
        time_ns += simulate(simulation, &region, calls);
        fixed_ns += calls * fixed_call_ns(scenario->machine, &region, cores);
    }
    return time_ns / fixed_ns;
}

static double add_run_against_best(struct figures *figures, const struct scenario *scenario)
{
    struct simulation simulation;
    int best = best_fixed_cores(scenario->machine, &scenario->region);
    start(&simulation, scenario);
    double ratio = run_against(&simulation, scenario, best);
    add_figure(figures, ratio, scenario, &simulation, best);
    simulation_free(&simulation);
    return ratio;
}

static void a_run_is_near_its_best_fixed_count(void **state)
{
    (void)state;
    struct figures all = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);)
        add_run_against_best(&all, &scenario);
    assert_true(report("a run over its best fixed count", &all) <= 1.03);
    assert_true(all.most <= 1.10);
}

static void a_program_that_scales_loses_little(void **state)
{
    (void)state;
    struct figures all = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        if (scenario.kind > SCALES_DYNAMIC)
            continue;
        struct simulation simulation;
        start(&simulation, &scenario);
        double ratio = run_against(&simulation, &scenario, scenario.machine.cpus);
        add_figure(&all, ratio, &scenario, &simulation, scenario.machine.cpus);
        simulation_free(&simulation);
    }
    report("a program that scales, over its time unfolded", &all);
    assert_true(all.most <= 1.01);
}

/* The oracle gives each region the count that is best for it alone, or else folds none. */
static void a_program_of_several_regions_is_near_its_best_fixed_counts(void **state)
{
    (void)state;
    struct figures all = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        if (scenario.design != PLAIN || scenario.length_ns > lengths_ns[1])
            continue;
        struct region regions[SIMULATED_REGIONS];
        int cores[SIMULATED_REGIONS], cpus = scenario.machine.cpus;
        for (int number = 0; number < SIMULATED_REGIONS; number++) {
            regions[number] = region_of((scenario.kind + 2 * number) % KINDS, cpus, scenario.length_ns);
            cores[number] = best_fixed_cores(scenario.machine, &regions[number]);
        }
        struct simulation simulation;
        start(&simulation, &scenario);
        struct timeline oracle = simulation.timeline;
        double time_ns = 0, oracle_ns = 0, unfolded_ns = 0;
        for (int call = 0; time_ns < RUN_NS; call++) {
            int number = call % SIMULATED_REGIONS;
            const struct region *region = &regions[number];
            time_ns += simulate_region(&simulation, number, region, 1);
            oracle_ns += timeline_set_up(&oracle, simulated_way(&oracle.machine, region, cores[number]),
                                         cores[number]);
            oracle_ns += timeline_run(&oracle, region, 0).steady_ns;
            unfolded_ns += fixed_call_ns(scenario.machine, region, cpus);
        }
        add_figure(&all, time_ns / fmin(oracle_ns, unfolded_ns), &scenario, &simulation, cores[0]);
        simulation_free(&simulation);
    }
    assert_true(report("four regions in turn, over their best fixed counts", &all) <= 1.03);
    assert_true(all.most <= 1.10);
}

static void two_busy_threads_cost_little_more_than_they_must(void **state)
{
    (void)state;
    struct figures all = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        scenario.machine.competitors = 2;
        scenario.in_cpuset = scenario.index % 2;
        if (scenario.machine.cpus == 64)
            add_run_against_best(&all, &scenario);
    }
    report("64 cores beside two busy threads, over the best fixed count there", &all);
    assert_true(all.most <= 1.10);
}

static void a_team_larger_than_the_machine_is_near_its_best_fixed_count(void **state)
{
    (void)state;
    struct figures all = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        scenario.machine.team = 4 * scenario.machine.cpus;
        if (scenario.machine.cpus <= 16 && scenario.design == PLAIN && scenario.kind != TURNS_ONLY)
            add_run_against_best(&all, &scenario);
    }
    assert_true(report("a team of four times the cores, over its best fixed count", &all) <= 1.03);
    assert_true(all.most <= 1.10);
}

static void a_quota_costs_little_more_than_it_must(void **state)
{
    (void)state;
    struct figures all = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        scenario.machine.quota = 10;
        if (scenario.machine.cpus == 64 && scenario.design == PLAIN && scenario.length_ns > lengths_ns[0])
            add_run_against_best(&all, &scenario);
    }
    assert_true(report("a quota of 10 on 64 cores, over the best fixed count there", &all) <= 1.10);
}

/* The work that the machine does, in cores: the program's speedup, and the cores that the job has. */
static double throughput(const struct scenario *scenario, double call_ns, double job_cores)
{
    return fixed_call_ns(scenario->machine, &scenario->region, 1) / call_ns + job_cores;
}

/* The oracle knows the curve. It gives up each core that adds less than --min-gain, within --max-slowdown. */
static int oracle_cores(const struct scenario *scenario, const struct regul_policy_inputs *inputs)
{
    int best = scenario->machine.cpus;
    double unfolded_ns = fixed_call_ns(scenario->machine, &scenario->region, best), most = -INFINITY;
    for (int cores = scenario->machine.cpus; cores > 0; cores--) {
        double call_ns = fixed_call_ns(scenario->machine, &scenario->region, cores);
        double worth = throughput(scenario, call_ns, -inputs->min_gain * cores);
        if (worth > most &&
            (inputs->max_slowdown < 0 || call_ns <= unfolded_ns * (1 + inputs->max_slowdown))) {
            most = worth;
            best = cores;
        }
    }
    return best;
}

/* Adds the program's time over its time unfolded, and the throughput over the oracle's. Beating the oracle
 * counts as equalling it, since that can only come from giving up more cores than --min-gain asks for. */
static void add_runs_with_a_job(double max_slowdown, struct figures *slowdowns, struct figures *throughputs)
{
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        struct simulation simulation;
        start(&simulation, &scenario);
        simulation.inputs.job_waits = true;
        simulation.inputs.max_slowdown = max_slowdown;
        int cpus = scenario.machine.cpus, cores = oracle_cores(&scenario, &simulation.inputs);
        double unfolded_ns = fixed_call_ns(scenario.machine, &scenario.region, cpus);
        double oracle_ns = fixed_call_ns(scenario.machine, &scenario.region, cores);
        int calls = (int)(RUN_NS / oracle_ns);
        double time_ns = simulate(&simulation, &scenario.region, calls);
        double ratio = throughput(&scenario, time_ns / calls, simulation.lent_core_ns / time_ns) /
                       throughput(&scenario, oracle_ns, cpus - cores);
        add_figure(slowdowns, time_ns / calls / unfolded_ns, &scenario, &simulation, cores);
        add_figure(throughputs, fmin(ratio, 1), &scenario, &simulation, cores);
        simulation_free(&simulation);
    }
}

/* The target of 0.9 is not met in every run. No more than that part of the runs may miss it. */
static void check_throughputs(const char *what, const struct figures *throughputs, double missing)
{
    assert_true(report(what, throughputs) >= 0.9);
    printf("simulated: of those, %d miss the target of 0.9\n", throughputs->low);
    assert_true(throughputs->low <= missing * throughputs->count);
}

static void a_waiting_job_gets_what_an_oracle_would_give(void **state)
{
    (void)state;
    struct figures slowdowns = {0}, throughputs = {0};
    add_runs_with_a_job(-1, &slowdowns, &throughputs);
    check_throughputs("with a job waiting, the throughput over the oracle's", &throughputs, 0.01);
}

static void a_waiting_job_costs_no_more_than_max_slowdown(void **state)
{
    (void)state;
    struct figures slowdowns = {0}, throughputs = {0};
    add_runs_with_a_job(0.1, &slowdowns, &throughputs);
    report("with a job waiting and --max-slowdown 10, the time over the time unfolded", &slowdowns);
    check_throughputs("the throughput there over the oracle's", &throughputs, 0.2);
    assert_true(slowdowns.most <= 1.10);
}

static void a_curve_is_known_and_can_be_remembered_within_seconds(void **state)
{
    (void)state;
    struct figures seconds = {0}, measured = {0}, predicted = {0};
    for (struct scenario scenario = {0}; next_scenario(&scenario);) {
        struct simulation simulation;
        struct regul_trial_summary summaries[REGUL_WORKLOAD_CLASSES];
        const struct regul_tuner *tuner = &simulation.tuners[0];
        start(&simulation, &scenario);
        int top = regul_top_level(&tuner->candidates), cpus = scenario.machine.cpus;
        double time_ns = 0;
        while (time_ns < RUN_NS &&
               !(regul_speedup_usual(tuner, top).value > 0 && regul_tuner_summarize(tuner, summaries)))
            time_ns += simulate(&simulation, &scenario.region, 1);
        add_figure(&seconds, time_ns / 1e9, &scenario, &simulation, 0);
        while (time_ns < RUN_NS / 2)
            time_ns += simulate(&simulation, &scenario.region, 1);
        double speedup = throughput(&scenario, fixed_call_ns(scenario.machine, &scenario.region, cpus), 0);
        add_figure(regul_speedup_usual(tuner, top).measured ? &measured : &predicted,
                   exp(fabs(log(regul_speedup_usual(tuner, top).value / speedup))), &scenario, &simulation,
                   0);
        simulation_free(&simulation);
    }
    report("seconds until a curve is known", &seconds);
    assert_true(report("the factor by which a measured speedup is off after 5 s", &measured) <= 1.1);
    assert_true(report("the same for a predicted one", &predicted) <= 2);
    assert_true(measured.most <= 2); /* a predicted one has no such bound */
    assert_true(seconds.most <= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_is_near_its_best_fixed_count),
        cmocka_unit_test(a_program_that_scales_loses_little),
        cmocka_unit_test(a_program_of_several_regions_is_near_its_best_fixed_counts),
        cmocka_unit_test(two_busy_threads_cost_little_more_than_they_must),
        cmocka_unit_test(a_team_larger_than_the_machine_is_near_its_best_fixed_count),
        cmocka_unit_test(a_quota_costs_little_more_than_it_must),
        cmocka_unit_test(a_waiting_job_gets_what_an_oracle_would_give),
        cmocka_unit_test(a_waiting_job_costs_no_more_than_max_slowdown),
        cmocka_unit_test(a_curve_is_known_and_can_be_remembered_within_seconds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
