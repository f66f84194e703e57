/* Runs the real policy on a simulated machine, as ompt_tool/control/ runs it in a program. It is seeded. */
#pragma once

#include "libregul/policy/contention.h"
#include "libregul/policy/lending.h"
#include "libregul/policy/savings.h"
#include "tests/simulator/machine.h"

#define SIMULATED_REGIONS 4

struct simulation {
    struct timeline timeline;
    struct regul_policy_inputs inputs;
    struct regul_budget budget;
    struct regul_lending lending;
    struct regul_tuner tuners[SIMULATED_REGIONS], *last;
    struct regul_savings_stats savings;
    double model_error; /* unless it is 0, a counter model predicts speedups that are too high by this part */
    bool in_cpuset;     /* so only the busy time shows competitors */
    struct regul_contention contention;
    double sampled_at_ns, load_read_at_ns;
    int moves, trials;
    double lent_core_ns;
};

/* The simulation must not be copied afterwards. */
void simulation_init(struct simulation *simulation, struct machine machine, uint64_t seed);
void simulation_free(struct simulation *simulation);

static inline void simulation_init_plain(struct simulation *simulation, int cpus, double noise, uint64_t seed)
{
    simulation_init(simulation, (struct machine){.cpus = cpus, .noise = noise}, seed);
}

/* Makes calls of the region with that number, and returns their time without noise. */
double simulate_region(struct simulation *simulation, int number, const struct region *region, int calls);

static inline double simulate(struct simulation *simulation, const struct region *region, int calls)
{
    return simulate_region(simulation, 0, region, calls);
}

/* The cores that the first region runs on outside trials. */
int simulated_cores(const struct simulation *simulation);

/* The way in which regul runs a region on that many cores. */
enum regul_way simulated_way(const struct machine *machine, const struct region *region, int cores);

/* The mean time of a call on that fixed number of cores, with competitors and quota but without noise. */
double fixed_call_ns(struct machine machine, const struct region *region, int cores);

/* The fixed number of cores on which the region is fastest. */
int best_fixed_cores(struct machine machine, const struct region *region);
