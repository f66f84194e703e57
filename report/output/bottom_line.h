/* The end of a run's summary: the time that regul saved, and the best fixed number of threads. */
#ifndef REGUL_REPORT_OUTPUT_BOTTOM_LINE_H
#define REGUL_REPORT_OUTPUT_BOTTOM_LINE_H

#include <jansson.h>

#include "report/run/run_files.h"
#include "report/run/totals.h"

struct bottom_line {
    bool known; /* false if too much of the time was never compared with unfolded calls */
    double saved_ns;
    int64_t unknown_ns;
    char text[640];

    int best_threads; /* 0 if the trials show no better number than the default */
    double best_saved_ns;
    char advice[320]; /* "" in that case */
};

/* The totals must have a region. */
struct bottom_line bottom_line_draw(const struct regul_totals *totals, int64_t elapsed_ns);

/* Returns the "estimate" that docs/running.md describes, or JSON's null if the totals have no region. */
json_t *bottom_line_json(const struct regul_totals *totals, int64_t elapsed_ns);

#endif
