#include "libregul/policy/speedups.h"

#include "libregul/policy/logarithm.h"

#define TRIAL_ERROR 1.5 /* the factor by which noise can put an undisturbed trial off */

static struct regul_speedup speedup_on(const struct regul_curve *curve,
                                       const struct regul_workload_class *workload, int level)
{
    if (curve->levels == 1)
        return (struct regul_speedup){1, true};
    if (!regul_curve_is_known(curve))
        return (struct regul_speedup){0};
    double value = regul_exp(regul_curve_slowdown(curve, 0, level));
    bool measured = regul_curve_is_measured(curve, 0) && regul_curve_is_measured(curve, level);
    return (struct regul_speedup){measured ? value : MIN(value, workload->candidates.cores[level]), measured};
}

static struct regul_speedup speedup_in(const struct regul_workload_class *workload, int level)
{
    if (!workload)
        return (struct regul_speedup){0};
    return speedup_on(regul_curve_is_known(workload->curve) ? workload->curve : &workload->alone, workload,
                      level);
}

struct regul_speedup regul_speedup_now(const struct regul_tuner *tuner, int level)
{
    return speedup_in(tuner->current, level);
}

static const struct regul_workload_class *main_workload(const struct regul_tuner *tuner)
{
    const struct regul_workload_class *longest = NULL;
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        const struct regul_workload_class *workload = tuner->workloads[i];
        if (workload && workload->history.trials > 0 &&
            (!longest || workload->history.busy_ns > longest->history.busy_ns))
            longest = workload;
    }
    return longest;
}

struct regul_speedup regul_speedup_usual(const struct regul_tuner *tuner, int level)
{
    const struct regul_workload_class *longest = main_workload(tuner);
    if (longest && level == regul_top_level(&tuner->candidates))
        return (struct regul_speedup){longest->history.median, true};
    if (longest && level == 0)
        return (struct regul_speedup){1, true};
    return speedup_in(longest ? longest : tuner->current, level);
}

double regul_speedup_possible(double measured, double cores)
{
    return measured > cores * TRIAL_ERROR ? 0 : MIN(measured, cores);
}

struct regul_speedup regul_speedup_shown(const struct regul_tuner *tuner, int level)
{
    const struct regul_workload_class *longest = main_workload(tuner);
    const struct regul_workload_class *workload = longest ? longest : tuner->current;
    bool from_history = longest && (level == 0 || level == regul_top_level(&tuner->candidates));
    if (!workload)
        return (struct regul_speedup){0};
    struct regul_speedup speedup =
        from_history ? regul_speedup_usual(tuner, level) : speedup_on(&workload->alone, workload, level);
    speedup.value = regul_speedup_possible(speedup.value, tuner->candidates.cores[level]);
    return speedup;
}

int regul_speedup_trials(const struct regul_tuner *tuner)
{
    const struct regul_workload_class *longest = main_workload(tuner);
    return longest ? longest->history.trials : 0;
}

bool regul_speedup_is_mixed(const struct regul_tuner *tuner)
{
    if (!tuner->current)
        return false;
    double all_ns = 0, elsewhere_ns = 0;
    for (int i = 0; i < REGUL_WORKLOAD_CLASSES; i++) {
        const struct regul_workload_class *workload = tuner->workloads[i];
        all_ns += workload ? workload->history.busy_ns : 0;
        if (workload && workload->controller.level != tuner->current->controller.level)
            elsewhere_ns += workload->history.busy_ns;
    }
    const struct regul_workload_class *longest = main_workload(tuner);
    return elsewhere_ns > all_ns / 10 ||
           (elsewhere_ns > 0 && longest && longest->controller.level != tuner->current->controller.level);
}
