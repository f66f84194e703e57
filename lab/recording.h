/* A recording: NAME.csv grows as it runs, and NAME.html gets its plots at the end. Its memory is bounded. */
#ifndef REGUL_LAB_RECORDING_H
#define REGUL_LAB_RECORDING_H

#include <limits.h>
#include <stdio.h>

#include "lab/series.h"

#define LAB_MAX_SERIES 512 /* any more are in the CSV alone */

struct lab_recording {
    char csv_path[PATH_MAX], html_path[PATH_MAX];
    FILE *csv; /* NULL when nothing is being recorded */
    bool created, overfull;
    int error; /* of the first write that failed */
    int64_t began_ns, flushed_ns;
    int count;
    struct lab_series *series[LAB_MAX_SERIES];
};

/* What one meter read in one interval. */
struct lab_sample {
    const char *subject, *event;
    enum lab_unit unit;
    int64_t from_ns, to_ns; /* on the monotonic clock */
    struct lab_count count;
};

/* Makes sure that both files can be written, and changes no earlier ones yet. With no name, it takes a new
 * one in the current folder. */
bool lab_recording_open(struct lab_recording *recording, const char *name,
                        char problem[static LAB_PROBLEM_SIZE]);

/* One of these two follows. */
void lab_recording_begin(struct lab_recording *recording, int64_t now_ns);
void lab_recording_cancel(struct lab_recording *recording);

void lab_recording_add(struct lab_recording *recording, const struct lab_sample *sample);

/* Prints a line for each series. */
void lab_recording_print_totals(const struct lab_recording *recording, FILE *out);

/* Completes both files and frees the series. The paths stay. */
bool lab_recording_end(struct lab_recording *recording, char problem[static LAB_PROBLEM_SIZE]);

#endif
