#include "tests/simulator/simulation.h"

#include <math.h>

#define START_NS 1e12
#define DEFAULT_MIN_GAIN 0.4
#define FIXED_RUN_NS 1e9
#define KERNEL_TICK_NS 1e7

/* As in plan.c and monitor.c of ompt_tool/control. */
#define MAX_CARRIED_NS 5e6
#define FAST_TICK_NS 2e6
#define SLOW_TICK_NS 25e6
#define LOAD_SPAN_NS 48e6

void simulation_init(struct simulation *simulation, struct machine machine, uint64_t seed)
{
    *simulation = (struct simulation){
        .timeline = {.machine = machine,
                     .random = seed * 7919 + 1,
                     .now_ns = START_NS,
                     .cores = machine.cpus},
        .load_read_at_ns = START_NS,
        .inputs = {.min_gain = DEFAULT_MIN_GAIN,
                   .max_slowdown = -1,
                   .may_try = true,
                   .budget = &simulation->budget},
    };
    for (int number = 0; number < SIMULATED_REGIONS; number++)
        regul_tuner_init(&simulation->tuners[number], machine_team(&machine), machine.cpus);
}

void simulation_free(struct simulation *simulation)
{
    for (int number = 0; number < SIMULATED_REGIONS; number++)
        regul_tuner_free(&simulation->tuners[number]);
}

int simulated_cores(const struct simulation *simulation)
{
    const struct regul_tuner *tuner = &simulation->tuners[0];
    return tuner->candidates.cores[regul_tuner_current_level(tuner)];
}

enum regul_way simulated_way(const struct machine *machine, const struct region *region, int cores)
{
    if (cores >= machine_team(machine))
        return REGUL_WAY_PARALLEL;
    bool long_phases =
        machine_call_ns(machine, region, REGUL_WAY_CARRY, cores) > MAX_CARRIED_NS * (region->barriers + 1);
    return region->turns_only || long_phases ? REGUL_WAY_TURNS : REGUL_WAY_CARRY;
}

static void predict(const struct simulation *simulation, struct regul_tuner *tuner,
                    const struct region *region)
{
    const struct machine *machine = &simulation->timeline.machine;
    float speedups[REGUL_MAX_LEVELS];
    for (int level = 0; level < tuner->candidates.levels; level++) {
        int cores = tuner->candidates.cores[level];
        double bias = pow(1 + simulation->model_error, log(cores) / log(machine->cpus));
        speedups[level] =
            (float)(bias * machine_call_ns(machine, region, simulated_way(machine, region, 1), 1) /
                    machine_call_ns(machine, region, simulated_way(machine, region, cores), cores));
    }
    regul_tuner_predicted(tuner, speedups, 0.05);
}

static void conclude(struct simulation *simulation, struct regul_tuner *tuner, const struct region *region,
                     bool overran)
{
    const struct machine *machine = &simulation->timeline.machine;
    struct regul_policy_inputs *inputs = &simulation->inputs;
    inputs->now_ns = (int64_t)simulation->timeline.now_ns;
    inputs->limit = machine->quota < machine->cpus ? machine->quota : 0;
    inputs->contended = simulation->contention.contended;
    inputs->free_cores = MAX(simulation->contention.free_cores, 1);
    inputs->carries = !region->turns_only;
    inputs->barriers = region->barriers;
    inputs->lends = simulation->lending.claimed < machine->cpus;
    if (simulation->model_error != 0)
        predict(simulation, tuner, region);
    regul_budget_fund(&simulation->budget, inputs->job_waits || inputs->contended, (int64_t)START_NS,
                      inputs->now_ns);
    const struct regul_tuner before = *tuner;
    int level = regul_tuner_current_level(tuner);
    regul_tuner_conclude(tuner, inputs, overran);
    regul_savings_count(&simulation->savings,
                        &(struct regul_observation){&before, tuner, inputs, regul_tuner_folds(&before),
                                                    overran, false, false});
    simulation->moves += regul_tuner_current_level(tuner) != level;
    simulation->trials += tuner->step == REGUL_ON_TRIAL;
}

/* Reads the load as the monitor does. A competitor that shares its core with the team gets half of it. */
static void watch_load(struct simulation *simulation)
{
    struct timeline *timeline = &simulation->timeline;
    const struct machine *machine = &timeline->machine;
    struct regul_demand demand = {machine->cpus, machine->cpus, timeline->cores};
    double now_ns = timeline->now_ns, span_ns = LOAD_SPAN_NS * (1 + (machine->cpus >> 4));
    if (!simulation->in_cpuset &&
        now_ns - simulation->sampled_at_ns >= (simulation->contention.unsure ? FAST_TICK_NS : SLOW_TICK_NS)) {
        regul_contention_add_run_queue(&simulation->contention, demand, demand.awake + machine->competitors,
                                       simulation->sampled_at_ns == 0, (int64_t)now_ns);
        simulation->sampled_at_ns = now_ns;
    }
    if (now_ns - simulation->load_read_at_ns < span_ns)
        return;
    int sharing = MAX(MIN(timeline->cores + machine->competitors - machine->cpus, machine->competitors), 0);
    double rounding =
        (timeline_uniform(timeline) - 0.5) * sqrt(2.0 * machine->cpus) * KERNEL_TICK_NS / span_ns;
    regul_contention_add_busy_time(&simulation->contention, demand,
                                   machine->competitors - sharing / 2.0 + rounding, (int64_t)now_ns);
    simulation->load_read_at_ns = now_ns;
}

static double simulate_call(struct simulation *simulation, struct regul_tuner *tuner,
                            const struct region *region)
{
    struct timeline *timeline = &simulation->timeline;
    int cpus = timeline->machine.cpus, cores = tuner->cores;
    bool trial = tuner->step == REGUL_ON_TRIAL;
    struct regul_lending_call call = {(uintptr_t)region,
                                      trial ? MAX(cores, simulation->lending.claimed) : cores, trial,
                                      tuner->expected_ns, false};
    regul_lending_update(&simulation->lending, call, (int64_t)timeline->now_ns);
    enum regul_way way =
        regul_tuner_folds(tuner) ? simulated_way(&timeline->machine, region, cores) : REGUL_WAY_PARALLEL;
    double set_up_ns = timeline_set_up(timeline, way, cores);
    regul_tuner_add_set_up(tuner, simulation->last, false, (int64_t)set_up_ns);
    simulation->last = tuner;
    struct call_time time = timeline_run(timeline, region, (double)tuner->overrun_ns);
    watch_load(simulation);
    simulation->lent_core_ns += time.overran ? 0 : (cpus - simulation->lending.claimed) * time.steady_ns;
    if (regul_tuner_add(tuner, (int64_t)time.seen_ns, 1, (int64_t)timeline->now_ns) || time.overran)
        conclude(simulation, tuner, region, time.overran);
    return set_up_ns + time.steady_ns;
}

double simulate_region(struct simulation *simulation, int number, const struct region *region, int calls)
{
    double total_ns = 0;
    for (int call = 0; call < calls; call++)
        total_ns += simulate_call(simulation, &simulation->tuners[number], region);
    return total_ns;
}

double fixed_call_ns(struct machine machine, const struct region *region, int cores)
{
    enum regul_way way = simulated_way(&machine, region, cores);
    if (cores <= machine.cpus - machine.competitors && (machine.quota <= 0 || cores <= machine.quota))
        return machine_call_ns(&machine, region, way, cores);
    machine.noise = machine.stalls = 0;
    struct timeline timeline = {.machine = machine, .way = way, .cores = cores};
    int calls = 0;
    for (; timeline.now_ns < FIXED_RUN_NS; calls++)
        timeline_run(&timeline, region, 0);
    return timeline.now_ns / calls;
}

int best_fixed_cores(struct machine machine, const struct region *region)
{
    int best = 1;
    double best_ns = INFINITY;
    for (int cores = 1; cores <= machine.cpus; cores++) {
        /* No disturbance makes a call faster, which saves simulating most counts. */
        if (machine_call_ns(&machine, region, simulated_way(&machine, region, cores), cores) >= best_ns)
            continue;
        double call_ns = fixed_call_ns(machine, region, cores);
        if (call_ns < best_ns) {
            best_ns = call_ns;
            best = cores;
        }
    }
    return best;
}
