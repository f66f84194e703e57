/* Robust regression of speedup against an event's rate, as a falling line with a ceiling. Pure. */
#pragma once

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

/* Returns the quantile (part is 0 to 1) of the values that are not NAN, or NAN. It overwrites the values. */
double calib_quantile(double *values, int count, double part);

/* Fits the line for speedups on this many cores. Its error is cross-validated. */
struct regul_model_line calib_fit_line(const struct calib_samples *samples, int cores);

/* The error of ignoring the rate and always predicting the median speedup. */
double calib_blind_error(const struct calib_samples *samples);

/* Whether the rate rises at first, and then stops rising while the speedup goes on falling. */
bool calib_saturates(const struct calib_samples *samples);
