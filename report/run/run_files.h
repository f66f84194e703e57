/* Opens a run directory, and loads its files as docs/formats.md describes them. Each error names its file. */
#pragma once

#include <stdint.h>

#include "report/run/run_store.h"

/* Opens a run and lists its parts. If the directory is writable, it first converts the parts of processes
 * that have ended, and joins the trace. Several processes may do so at once. Close it even on failure. */
bool regul_run_open(struct regul_run *run, const char *folder);
void regul_run_close(struct regul_run *run);

/* Returns a part's profile, which for a running process is made from its live file, or NULL on failure. */
json_t *regul_run_profile(struct regul_run *run, size_t index);

/* Returns ranks/R.json. It returns NULL and sets no error if that rank has not ended under 'regul run'. */
json_t *regul_run_rank(struct regul_run *run, int rank);

/* What 'regul run' knows of its program's end. */
struct regul_ending {
    int rank, ranks;
    int pid;
    int64_t ended_ns; /* on CLOCK_MONOTONIC */
    json_t *record;   /* for ranks/R.json */
};

/* Converts a rank's parts and saves its record. The last rank to end converts any other parts, and joins the
 * trace. Close the run even on failure. */
bool regul_run_end_rank(struct regul_run *run, const char *folder, const struct regul_ending *ending);
