#include "calib/fit.h"

#include <math.h>
#include <stdlib.h>

#include "libregul/base/util.h"

enum {
    FOLDS = 5,
    STARTING_PAIRS = 200,
    REFINEMENTS = 10
};

/* Tukey's biweight ignores a residual beyond 4.685 deviations, and a deviation is 1.4826 median residuals. */
static const double cutoff_in_medians = 4.685 * 1.4826;

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double calib_quantile(double *values, int count, double part)
{
    int known = 0;
    for (int i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    if (known == 0)
        return NAN;
    qsort(values, known, sizeof *values, compare);
    double place = part * (known - 1);
    int below = place, above = MIN(below + 1, known - 1);
    return values[below] + (place - below) * (values[above] - values[below]);
}

static double speedup_quantile(const struct calib_samples *samples, double part)
{
    double values[CALIB_MAX_SAMPLES];
    for (int i = 0; i < samples->count; i++)
        values[i] = samples->at[i].speedup;
    return calib_quantile(values, samples->count, part);
}

static double residual(const struct regul_model_line *line, const struct calib_sample *sample)
{
    return fabs(regul_model_line_at(line, sample->rate) - sample->speedup);
}

static double total_residual(const struct regul_model_line *line, const struct calib_samples *samples)
{
    double sum = 0;
    for (int i = 0; i < samples->count; i++)
        sum += residual(line, &samples->at[i]);
    return sum;
}

static struct regul_model_line flat_line(const struct calib_samples *samples, double ceiling)
{
    return (struct regul_model_line){.intercept = speedup_quantile(samples, 0.5),
                                     .floor = fmin(speedup_quantile(samples, 0), ceiling),
                                     .ceiling = ceiling};
}

/* Improves on a line by least absolute deviations, among the falling lines through pairs of samples. */
static void try_pairs(struct regul_model_line *best, const struct calib_samples *samples)
{
    double least = total_residual(best, samples);
    unsigned short seed[3] = {1, 2, 3};
    for (int pair = 0; pair < STARTING_PAIRS; pair++) {
        const struct calib_sample *a = &samples->at[nrand48(seed) % samples->count];
        const struct calib_sample *b = &samples->at[nrand48(seed) % samples->count];
        if ((a->speedup - b->speedup) * (a->rate - b->rate) >= 0)
            continue;
        struct regul_model_line line = *best;
        line.slope = (a->speedup - b->speedup) / (a->rate - b->rate);
        line.intercept = a->speedup - line.slope * a->rate;
        double total = total_residual(&line, samples);
        if (total < least) {
            least = total;
            *best = line;
        }
    }
}

/* One step of reweighted least squares. Samples on the line's flat ceiling do not affect its slope. */
static void refine(struct regul_model_line *line, const struct calib_samples *samples, double cutoff)
{
    double weights = 0, x = 0, y = 0, xx = 0, xy = 0;
    for (const struct calib_sample *sample = samples->at; sample < samples->at + samples->count; sample++) {
        double distance = residual(line, sample) / cutoff;
        if (distance >= 1 || regul_model_line_at(line, sample->rate) >= line->ceiling)
            continue;
        double weight = pow(1 - distance * distance, 2);
        weights += weight;
        x += weight * sample->rate;
        y += weight * sample->speedup;
        xx += weight * sample->rate * sample->rate;
        xy += weight * sample->rate * sample->speedup;
    }
    double variance = weights * xx - x * x, covariance = weights * xy - x * y;
    if (variance > 1e-9 * weights * xx && covariance < 0) {
        line->slope = covariance / variance;
        line->intercept = (y - line->slope * x) / weights;
    }
}

static struct regul_model_line fit(const struct calib_samples *samples, int cores)
{
    /* With SMT and lower clock rates, even a compute-bound load has a speedup below the core count. */
    struct regul_model_line line = flat_line(samples, fmin(speedup_quantile(samples, 0.9), cores));
    try_pairs(&line, samples);

    double residuals[CALIB_MAX_SAMPLES], highest_rate = 0;
    int sloping = 0;
    for (int i = 0; i < samples->count; i++) {
        highest_rate = fmax(highest_rate, samples->at[i].rate);
        if (regul_model_line_at(&line, samples->at[i].rate) < line.ceiling)
            residuals[sloping++] = residual(&line, &samples->at[i]);
    }
    double cutoff = cutoff_in_medians * calib_quantile(residuals, sloping, 0.5);
    for (int step = 0; step < REFINEMENTS && cutoff > 0; step++)
        refine(&line, samples, cutoff);
    line.floor = regul_model_line_at(&line, highest_rate);
    return line;
}

struct regul_model_line calib_fit_line(const struct calib_samples *samples, int cores)
{
    struct regul_model_line line = fit(samples, cores);
    for (int fold = 0; fold < FOLDS; fold++) {
        struct calib_samples others = {0};
        for (int i = 0; i < samples->count; i++)
            if (i % FOLDS != fold)
                others.at[others.count++] = samples->at[i];
        struct regul_model_line without = fit(&others, cores);
        for (int i = fold; i < samples->count; i += FOLDS)
            line.error += residual(&without, &samples->at[i]) / samples->at[i].speedup / samples->count;
    }
    return line;
}

double calib_blind_error(const struct calib_samples *samples)
{
    struct regul_model_line line = flat_line(samples, INFINITY);
    double error = 0;
    for (int i = 0; i < samples->count; i++)
        error += residual(&line, &samples->at[i]) / samples->at[i].speedup / samples->count;
    return error;
}

static double rate_quantile(const struct calib_samples *samples, double lowest_speedup,
                            double highest_speedup, double part)
{
    double rates[CALIB_MAX_SAMPLES];
    int count = 0;
    for (int i = 0; i < samples->count; i++)
        if (samples->at[i].speedup >= lowest_speedup && samples->at[i].speedup < highest_speedup)
            rates[count++] = samples->at[i].rate;
    return calib_quantile(rates, count, part);
}

bool calib_saturates(const struct calib_samples *samples)
{
    double low = speedup_quantile(samples, 0.05), third = (speedup_quantile(samples, 0.9) - low) / 3;
    double fast = rate_quantile(samples, low + 2 * third, INFINITY, 0.5);
    double middling = rate_quantile(samples, low + third, low + 2 * third, 0.5);
    double slow = rate_quantile(samples, 0, low + third, 0.5);
    /* An unrelated event's medians can show this pattern by chance, but then its rates overlap. */
    bool apart = rate_quantile(samples, 0, low + 2 * third, 0.1) > fast;
    return apart && middling > 1.25 * fast && slow < 1.05 * middling;
}
