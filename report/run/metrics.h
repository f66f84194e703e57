/* What a report measures. */
#pragma once

#include <stdbool.h>

enum metric {
    /* Each moment of a thread counts under exactly one of these. If several apply, the first one counts. */
    METRIC_WORK,
    METRIC_IMBALANCE,
    METRIC_TASK_WAIT,
    METRIC_LOCK_WAIT,
    METRIC_FORK,
    METRIC_LATE_SENDER,
    METRIC_WAIT_AT_BARRIER,
    METRIC_WAIT_AT_NXN,
    METRIC_EARLY_REDUCE,
    METRIC_LATE_BROADCAST,
    METRIC_EARLY_SCAN,
    METRIC_WAIT_AT_FENCE,
    METRIC_LATE_POST,
    METRIC_EARLY_WAIT,
    METRIC_WINDOW_LOCK,
    METRIC_LATE_RECEIVER,
    METRIC_MPI,
    METRIC_IDLE,
    METRIC_FOLDED,
    METRIC_FLUSH,
    METRIC_TIMES,

    METRIC_CRITICAL_PATH = METRIC_TIMES,
    METRIC_CAUSED_WAIT,
    METRIC_WRONG_ORDER,
    METRIC_DIRECT_WAIT,
    METRIC_INDIRECT_WAIT,
    METRIC_SHORT_TERM_COST,
    METRIC_LONG_TERM_COST,
    METRIC_VISITS,
    METRIC_SENT,
    METRIC_RECEIVED,
    METRIC_COUNT,

    METRIC_FIRST_MPI_WAIT = METRIC_LATE_SENDER,
    METRICS_AND_COUNTERS = METRIC_COUNT + 16,
};

static inline bool metric_needs_trace(int metric)
{
    return (metric >= METRIC_FIRST_MPI_WAIT && metric < METRIC_MPI) ||
           (metric >= METRIC_CRITICAL_PATH && metric < METRIC_VISITS);
}

/* The categories in which a report's overview sums up the time metrics. */
enum use {
    USE_WORK,
    USE_SLOWED,
    USE_OPENMP,
    USE_MPI_WAIT,
    USE_MPI,
    USE_IDLE,
    USE_FOLDED,
    USE_FLUSH,
    USE_COUNT,
};

struct metric_info {
    const char *key, *title, *unit, *meaning;
    enum use use; /* USE_COUNT for the metrics from METRIC_TIMES on */
};

struct use_info {
    const char *key, *title;
};

extern const struct metric_info metric_info[METRIC_COUNT];
extern const struct use_info use_info[USE_COUNT];
