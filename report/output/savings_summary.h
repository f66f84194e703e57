/* The end of a run's summary: the time that regul saved, and the best fixed number of threads. */
#pragma once

#include <jansson.h>

#include "report/run/text.h"
#include "report/run/totals.h"

struct savings_summary {
    bool known; /* false if too much of the time was never compared with unfolded calls */
    double saved_ns;
    int64_t unknown_ns;
    char text[640];

    int best_threads; /* 0 if the trials show no better number than the default */
    double best_saved_ns;
    char advice[320]; /* "" in that case */
};

/* The totals must have a region. */
struct savings_summary savings_summary_make(const struct regul_totals *totals, int64_t elapsed_ns);

/* It is empty unless --fit would have made a team smaller. */
struct text savings_summary_fit_advice(const struct regul_totals *totals);

/* Returns the "estimate" that docs/running.md describes, or JSON's null if the totals have no region. */
json_t *savings_summary_json(const struct regul_totals *totals, int64_t elapsed_ns);
