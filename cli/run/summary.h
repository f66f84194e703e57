/* The summary that 'regul run' prints on standard error when the program and its fill jobs have ended. */
#pragma once

#include <jansson.h>

#include "cli/run/fill.h"
#include "report/run/totals.h"

struct run_outcome {
    const char *program;
    int64_t elapsed_ns, ended_ns;
    struct regul_totals totals;     /* with those of the other ranks on rank 0's node */
    struct regul_totals own_totals; /* without them. It is empty unless the run is recorded */
    int stats_error;                /* the errno that explains why there are no totals, or 0 */
    struct fill_job jobs[FILL_MAX_JOBS];
    int job_count;
    int fitted_threads; /* the default team that --fit has set, or 0 */
};

void run_summary_print(const struct run_outcome *outcome);

/* Prints the same summary as one line of JSON. */
void run_summary_print_json(const struct run_outcome *outcome);

json_t *run_summary_jobs(const struct run_outcome *outcome);
