/* A curve is what is known of a region's time against its cores: a mean for each level, and the covariances.
 * Times are natural logarithms, and only their differences count. A curve starts as linear scaling with a
 * wide uncertainty, or as the counter model's prediction. A trial then corrects it as a Kalman filter does,
 * so it also tells something about the levels that were not tried. Pure: no clock, no I/O, no allocation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libregul/policy/candidates.h"

struct regul_curve {
    int levels;
    uint32_t measured;  /* a bit for each level that a trial has compared with another */
    uint32_t confirmed; /* and for each that has had two trials, since one may have been a stall */
    uint32_t doubted;   /* and for each whose last trial was set aside as a surprise */
    bool modelled;      /* the counter model has predicted it */
    float *log_time, *covariance;
};

/* The number of floats that regul_curve_init needs. */
static inline size_t regul_curve_floats(int levels)
{
    return (size_t)levels * (levels + 1);
}

/* Starts from linear scaling. */
void regul_curve_init(struct regul_curve *curve, const struct regul_candidates *candidates, float *storage);

/* Makes each folded level at least as fast, relative to the top, as it is in another curve. */
void regul_curve_inherit(struct regul_curve *curve, const struct regul_curve *other);

/* Adjusts the levels whose number of cores has changed. They no longer count as measured. */
void regul_curve_change_cores(struct regul_curve *curve, const struct regul_candidates *before,
                              const struct regul_candidates *after);

/* Allows the top level any time, so that it tells nothing about the others. */
void regul_curve_detach_top(struct regul_curve *curve);

/* Gives back that part of the first uncertainty, from 0 to 1. The means stay. */
void regul_curve_age(struct regul_curve *curve, const struct regul_candidates *candidates, double part);

/* Adds the model's speedup on each level, with its relative error. Trials overrule it. */
void regul_curve_add_prediction(struct regul_curve *curve, const float *speedups, double error);

/* A measured difference of log times. */
struct regul_trial {
    int level, base;
    double slowdown; /* of the level against the base */
    double variance;
};

/* Returns false if the trial contradicts earlier ones. It is then set aside, and the curve becomes uncertain
 * enough for the next trial to settle the matter. */
bool regul_curve_add_trial(struct regul_curve *curve, const struct regul_candidates *candidates,
                           struct regul_trial trial);

/* The logarithm of the time on a level over the time on the base, and its variance. */
static inline double regul_curve_slowdown(const struct regul_curve *curve, int level, int base)
{
    return curve->log_time[level] - curve->log_time[base];
}
double regul_curve_variance(const struct regul_curve *curve, int level, int base);

static inline bool regul_curve_is_measured(const struct regul_curve *curve, int level)
{
    return curve->measured >> level & 1;
}

/* Whether it is more than a guess. */
static inline bool regul_curve_is_known(const struct regul_curve *curve)
{
    return curve->measured || curve->modelled;
}
