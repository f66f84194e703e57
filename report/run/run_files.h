/* Opens a run directory, and loads its files as docs/formats.md describes them. Each error names its file. */
#ifndef REGUL_REPORT_RUN_RUN_FILES_H
#define REGUL_REPORT_RUN_RUN_FILES_H

#include <stdint.h>

#include "report/run/run_store.h"

/* Lists a run. It first finishes the parts of processes that have ended, and joins the trace, where that is
 * still to do and the directory can be written. Several processes may do so at once. Close it either way. */
bool regul_run_open(struct regul_run *run, const char *folder);
void regul_run_close(struct regul_run *run);

/* A part's profile, finished or not, or NULL. */
json_t *regul_run_profile(struct regul_run *run, size_t index);

/* A rank's ranks/R.json. It is NULL, with no error, if that rank has not ended under 'regul run'. */
json_t *regul_run_rank(struct regul_run *run, int rank);

/* What 'regul run' knows of its program's end. */
struct regul_ending {
    int rank, ranks;
    int pid;
    int64_t ended_ns; /* on CLOCK_MONOTONIC */
    json_t *record;   /* for ranks/R.json */
};

/* Finishes a rank's parts and saves its record. The last rank finishes the rest, and joins the trace. Close
 * the run either way. */
bool regul_run_end_rank(struct regul_run *run, const char *folder, const struct regul_ending *ending);

#endif
