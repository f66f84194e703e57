/* The model that 'regul calibrate' fitted on this machine: it predicts the speedup on any number of
 * cores from one call's event rate. Observing and predicting are pure: no clock, no I/O, no allocation. */
#pragma once

#include "libregul/policy/types.h"

#define REGUL_MODEL_COUNTS 12
#define REGUL_EVENT_NAME_SIZE 192

/* speedup = intercept + slope * rate, held between the floor and the ceiling. */
struct regul_model_line {
    double intercept;
    double slope;          /* the rate is in events per nanosecond of one core's busy time */
    double floor, ceiling; /* the range of speedups that calibration saw */
    double error;          /* mean and relative, from cross-validation */
};

struct regul_model {
    char event[REGUL_EVENT_NAME_SIZE]; /* "" if no counter model was fitted: only the costs are known */
    char kernel_event[REGUL_EVENT_NAME_SIZE]; /* the same event for use without PAPI, or "" */
    double cost_ns[REGUL_WAY_COUNT]; /* of an empty call, forked on all cores or folded on one, or 0 */
    double error;                    /* the mean of the lines' errors */
    int counts;
    int cores[REGUL_MODEL_COUNTS]; /* the core counts that were measured, rising from 1 */
    struct regul_model_line line[REGUL_MODEL_COUNTS][REGUL_MODEL_COUNTS]; /* [read on][predicted for] */
};

/* One call of a region, with every share counted. */
struct regul_model_sample {
    int64_t events;     /* over all threads */
    int64_t wall_ns;    /* of the call */
    int64_t busy_ns;    /* the sum over the shares, without their waits for a turn or at a barrier if known */
    int64_t longest_ns; /* the busiest share's */
    int team;
    int cores;      /* that this call ran on */
    int full_cores; /* that the region would occupy without regul */
};

/* What the model knows of one region. Keep one for each region, zero at first. */
struct regul_model_view {
    double rate;         /* events per nanosecond of busy time */
    double read_cores;   /* the mean number of busy cores while the rate was read */
    double busy_ns;      /* of all shares, at that rate */
    double longest_part; /* the busiest share's fraction of busy_ns */
    int team, full_cores;
};

struct regul_prediction {
    double time_ns; /* of one call */
    double speedup; /* against one core */
    double error;   /* relative: 0.05 is 5% */
};

/* Updates the view. Returns false, with the view unchanged, if the sample is unusable, if there is no
 * counter model, or if the region has more cores than were calibrated. */
bool regul_model_observe(const struct regul_model *model, struct regul_model_view *view,
                         const struct regul_model_sample *sample);

/* Predicts the observed call on some cores, with the stored costs of forking and of folding in the given way.
 * regul_model_observe must have accepted a sample for the view. */
struct regul_prediction regul_model_predict(const struct regul_model *model,
                                            const struct regul_model_view *view, int cores,
                                            enum regul_way fold);

/* The speedup that one line gives at a rate. */
double regul_model_line_at(const struct regul_model_line *line, double rate);
