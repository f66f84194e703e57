/* The time series of one event for one subject (a command, a process or the machine). Its size is fixed: when
 * it is full, neighbouring points are merged in pairs. Pure. */
#pragma once

#include "lab/count.h"

#define LAB_POINTS 512
#define LAB_SUBJECT_SIZE 128
#define LAB_MAX_SERIES 512

struct lab_point {
    double end_s, span_s;
    struct lab_count count;
};

/* A series starts zeroed, except for its names and its unit. */
struct lab_series {
    char subject[LAB_SUBJECT_SIZE], event[REGUL_EVENT_NAME_SIZE];
    enum lab_unit unit;
    struct lab_point total;
    int64_t intervals;
    int merges; /* a point stands for 2^merges intervals, and the last one for up to that many */
    int count;
    struct lab_point points[LAB_POINTS];
};

void lab_series_add(struct lab_series *series, const struct lab_point *interval);

/* Returns events per second, or NAN. */
static inline double lab_point_rate(const struct lab_point *point)
{
    return lab_count_value(&point->count) / point->span_s;
}
