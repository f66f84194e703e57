/* Runs a tuner against a simulated region, on a simulated clock, with seeded noise. */
#ifndef REGUL_TESTS_HELPERS_SIMULATOR_H
#define REGUL_TESTS_HELPERS_SIMULATOR_H

#include <math.h>

#include "libregul/base/util.h"
#include "libregul/policy/savings.h"

/* A call takes work * (serial + (1 - serial) / min(cores, saturation) + contention * (cores - 1)). */
struct curve {
    double work_ns, serial, contention, saturation;
};

struct simulator {
    struct regul_tuner tuner;
    struct regul_budget budget;
    struct regul_policy_inputs inputs;
    struct regul_savings_stats savings;
    double noise; /* relative deviation of each call's time */
    uint64_t random;
    int moves, trials;
};

static inline double curve_ns(const struct curve *curve, int cores)
{
    double busy = curve->saturation > 0 ? fmin(cores, curve->saturation) : cores;
    return curve->work_ns * (curve->serial + (1 - curve->serial) / busy + curve->contention * (cores - 1));
}

static inline double uniform(struct simulator *simulator)
{
    simulator->random = simulator->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return ((double)(simulator->random >> 11) + 0.5) / 0x1p53;
}

static inline double normal(struct simulator *simulator)
{
    double radius = sqrt(-2 * log(uniform(simulator)));
    return radius * cos(2 * M_PI * uniform(simulator));
}

static inline void simulator_init(struct simulator *simulator, int cores, double noise, uint64_t seed)
{
    *simulator = (struct simulator){.noise = noise, .random = seed};
    regul_tuner_init(&simulator->tuner, cores, cores);
    simulator->inputs = (struct regul_policy_inputs){.policy.min_gain = 0.4,
                                                     .may_try = true,
                                                     .fork_ns = 1000,
                                                     .now_ns = REGUL_SECOND,
                                                     .budget = &simulator->budget};
}

static inline int simulated_cores(const struct simulator *simulator)
{
    return simulator->tuner.candidates.cores[regul_tuner_current_level(&simulator->tuner)];
}

/* Returns the time that the calls took, noise aside. A folded call that overruns is finished on all cores. */
static inline double simulate(struct simulator *simulator, const struct curve *curve, int calls)
{
    struct regul_tuner *tuner = &simulator->tuner;
    int top = tuner->candidates.levels - 1;
    double total_ns = 0;
    for (int call = 0; call < calls; call++) {
        double true_ns = curve_ns(curve, tuner->candidates.cores[tuner->level]);
        double factor = exp(simulator->noise * normal(simulator)), limit_ns = (double)tuner->overrun_ns + 1e6;
        bool overran = tuner->level < top && true_ns * factor > limit_ns;
        if (overran)
            true_ns = limit_ns / factor +
                      (1 - limit_ns / factor / true_ns) * curve_ns(curve, tuner->candidates.cores[top]);
        total_ns += true_ns;
        int64_t call_ns = (int64_t)(true_ns * factor), now_ns = simulator->inputs.now_ns += call_ns;
        if (regul_tuner_add(tuner, call_ns, 1, now_ns) || overran) {
            int before = simulated_cores(simulator);
            regul_budget_fund(&simulator->budget, simulator->inputs.policy.waiting, now_ns - call_ns, now_ns);
            const struct regul_tuner ended = *tuner;
            regul_tuner_conclude(tuner, &simulator->inputs, overran);
            regul_savings_count(&simulator->savings,
                                &(struct regul_observation){&ended, tuner, &simulator->inputs,
                                                            ended.level < top, overran, false});
            simulator->moves += simulated_cores(simulator) != before;
            simulator->trials += tuner->step == REGUL_ON_TRIAL;
        }
    }
    return total_ns;
}

#endif
