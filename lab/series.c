#include "lab/series.h"

static void extend(struct lab_point *point, const struct lab_point *later)
{
    point->end_s = later->end_s;
    point->span_s += later->span_s;
    lab_count_add(&point->count, &later->count);
}

void lab_series_add(struct lab_series *series, const struct lab_point *interval)
{
    if (series->intervals >> series->merges == LAB_POINTS) {
        for (int i = 0; i < LAB_POINTS / 2; i++) {
            series->points[i] = series->points[2 * i];
            extend(&series->points[i], &series->points[2 * i + 1]);
        }
        series->count = LAB_POINTS / 2;
        series->merges++;
    }
    if (series->intervals++ >> series->merges == series->count)
        series->points[series->count++] = (struct lab_point){0};
    extend(&series->points[series->count - 1], interval);
    extend(&series->total, interval);
}
