/* Fits a falling line of speedup against an event's rate, in a way that outliers do not bend. Pure. */
#ifndef REGUL_CALIB_FIT_H
#define REGUL_CALIB_FIT_H

#include <stdbool.h>

#include "libregul/policy/model.h"

#define CALIB_MIN_SAMPLES 10
#define CALIB_MAX_SAMPLES 256

struct calib_samples {
    int count;
    struct calib_sample {
        double rate, speedup;
    } at[CALIB_MAX_SAMPLES];
};

/* Sorts the values, leaves NANs aside, and returns the one a part of the way up, or NAN if there is none. */
double calib_quantile(double *values, int count, double part);

/* The line for speedups on so many cores, with the error of predicting samples that it was not fitted to. */
struct regul_model_line calib_fit_line(const struct calib_samples *samples, int cores);

/* The error of ignoring the rate and always predicting the median speedup. */
double calib_blind_error(const struct calib_samples *samples);

/* Whether the rate rises at first, and then stops rising while the speedup goes on falling. */
bool calib_saturates(const struct calib_samples *samples);

#endif
