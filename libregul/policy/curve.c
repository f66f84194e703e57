#include "libregul/policy/curve.h"

#include <string.h>

#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

typedef float matrix[REGUL_MAX_LEVELS][REGUL_MAX_LEVELS];

static double square(double value)
{
    return value * value;
}

static float *covariance(const struct regul_curve *curve, int row, int column)
{
    return &curve->covariance[row * curve->levels + column];
}

/* A static loop loses this log time to the cores that are idle in its last round, and a dynamic loop none. */
static double idle_loss(const struct regul_candidates *candidates, int level)
{
    int cores = candidates->cores[level], team = candidates->team;
    return level == regul_top_level(candidates) ? 0
                                                : regul_log((double)regul_rounds(team, cores) * cores / team);
}

static double first_log_time(const struct regul_candidates *candidates, int level)
{
    return idle_loss(candidates, level) / 2 - regul_log(candidates->cores[level]);
}

/* The slope of each step deviates from linear scaling, and the deviations add up from the top level down. */
static void add_up_slopes(matrix sums, const struct regul_candidates *candidates)
{
    int top = regul_top_level(candidates);
    double step[REGUL_MAX_LEVELS];
    for (int level = 0; level < top; level++)
        step[level] = regul_parameters.slope_deviation *
                      regul_log((double)candidates->cores[level + 1] / candidates->cores[level]);
    for (int row = top - 1; row >= 0; row--) {
        for (int column = top - 1; column >= 0; column--) {
            double correlation = 1;
            for (int distance = MAX(row - column, column - row); distance > 0; distance--)
                correlation *= regul_parameters.slope_correlation;
            sums[row][column] = sums[row + 1][column] + sums[row][column + 1] - sums[row + 1][column + 1] +
                                (float)(step[row] * step[column] * correlation);
        }
    }
}

static void first_covariance(matrix first, const struct regul_candidates *candidates)
{
    int top = regul_top_level(candidates);
    double idle[REGUL_MAX_LEVELS];
    memset(first, 0, sizeof(matrix));
    add_up_slopes(first, candidates);
    for (int level = 0; level <= top; level++)
        idle[level] = idle_loss(candidates, level) / 2;
    for (int row = 0; row <= top; row++) {
        for (int column = 0; column <= top; column++)
            first[row][column] += (float)(idle[row] * idle[column]);
        /* The other levels deviate too, as where a further NUMA node or a slow core comes into use. */
        first[row][row] += (float)square(regul_parameters.end_deviation / (row == 0 || row == top ? 1 : 4));
    }
}

void regul_curve_age(struct regul_curve *curve, const struct regul_candidates *candidates, double part)
{
    matrix first;
    first_covariance(first, candidates);
    if (part >= 1)
        curve->confirmed = 0;
    for (int row = 0; row < curve->levels; row++)
        for (int column = 0; column < curve->levels; column++)
            *covariance(curve, row, column) +=
                (float)part * (first[row][column] - *covariance(curve, row, column));
}

void regul_curve_init(struct regul_curve *curve, const struct regul_candidates *candidates, float *storage)
{
    int levels = candidates->levels;
    memset(storage, 0, regul_curve_floats(levels) * sizeof *storage);
    *curve = (struct regul_curve){.levels = levels, .log_time = storage, .covariance = storage + levels};
    for (int level = 0; level < levels; level++)
        curve->log_time[level] = (float)first_log_time(candidates, level);
    regul_curve_age(curve, candidates, 1);
}

void regul_curve_inherit(struct regul_curve *curve, const struct regul_curve *other)
{
    int top = curve->levels - 1;
    for (int level = 0; level < top; level++)
        curve->log_time[level] = MIN(curve->log_time[level],
                                     curve->log_time[top] + (float)regul_curve_slowdown(other, level, top));
}

void regul_curve_change_cores(struct regul_curve *curve, const struct regul_candidates *before,
                              const struct regul_candidates *after)
{
    for (int level = 0; level < curve->levels; level++) {
        if (before->cores[level] == after->cores[level])
            continue;
        double shift = first_log_time(after, level) - first_log_time(before, level);
        curve->log_time[level] += (float)shift;
        *covariance(curve, level, level) += (float)square(shift);
        curve->measured &= ~(1U << level);
        curve->confirmed &= ~(1U << level);
    }
}

void regul_curve_detach_top(struct regul_curve *curve)
{
    *covariance(curve, curve->levels - 1, curve->levels - 1) += 1;
}

double regul_curve_variance(const struct regul_curve *curve, int level, int base)
{
    return MAX(*covariance(curve, level, level) + *covariance(curve, base, base) -
                   2 * *covariance(curve, level, base),
               0);
}

/* The model makes the same error each time, so further predictions average the counter's noise and make the
 * curve no more certain. */
void regul_curve_add_prediction(struct regul_curve *curve, const float *speedups, double error)
{
    int top = curve->levels - 1;
    if (curve->measured || top == 0)
        return;
    double weight = curve->modelled ? regul_parameters.smoothing : 1;
    for (int level = 0; level <= top; level++)
        curve->log_time[level] += (float)(weight * (-regul_log(speedups[level]) - curve->log_time[level]));
    if (curve->modelled)
        return;
    memset(curve->covariance, 0, (size_t)curve->levels * curve->levels * sizeof *curve->covariance);
    for (int level = 0; level <= top; level++)
        *covariance(curve, level, level) = (float)square(MAX(error, regul_parameters.least_error)) / 2;
    curve->modelled = true;
}

static void update(struct regul_curve *curve, struct regul_trial trial, double deviation, double variance)
{
    double with_trial[REGUL_MAX_LEVELS]; /* each level's covariance with the measured difference */
    for (int level = 0; level < curve->levels; level++)
        with_trial[level] = *covariance(curve, level, trial.level) - *covariance(curve, level, trial.base);
    for (int row = 0; row < curve->levels; row++) {
        double gain = with_trial[row] / variance;
        curve->log_time[row] += (float)(gain * deviation);
        for (int column = 0; column < curve->levels; column++)
            *covariance(curve, row, column) -= (float)(gain * with_trial[column]);
    }
    curve->confirmed |= (curve->measured & 1U << trial.level) | 1U << trial.base;
    curve->measured |= 1U << trial.level | 1U << trial.base;
}

/* Lets the tried level, and with it those beyond it, be off by that much against the others. */
static void allow_step(struct regul_curve *curve, struct regul_trial trial, double deviation)
{
    int first = trial.level < trial.base ? 0 : trial.level,
        end = trial.level < trial.base ? trial.level + 1 : curve->levels;
    for (int row = first; row < end; row++)
        for (int column = first; column < end; column++)
            *covariance(curve, row, column) += (float)square(deviation);
}

bool regul_curve_add_trial(struct regul_curve *curve, const struct regul_candidates *candidates,
                           struct regul_trial trial)
{
    double deviation = trial.slowdown - regul_curve_slowdown(curve, trial.level, trial.base);
    double variance = regul_curve_variance(curve, trial.level, trial.base) + trial.variance;
    uint32_t bit = 1U << trial.level;
    bool informed = curve->modelled || curve->measured & bit;
    if (informed && !(curve->doubted & bit) &&
        square(deviation) > square(regul_parameters.surprise) * variance) {
        curve->doubted |= bit;
        regul_curve_age(curve, candidates, 1);
        allow_step(curve, trial, deviation);
        return false;
    }
    curve->doubted &= ~bit;
    update(curve, trial, deviation, variance);
    return true;
}
