/* Writes counts to NAME.csv as they arrive, and plots to NAME.html at the end. Memory use is bounded. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "lab/series.h"

struct lab_recording {
    char csv_path[PATH_MAX], html_path[PATH_MAX];
    FILE *csv; /* NULL when nothing is being recorded */
    bool created, truncated;
    int error; /* the errno of the first write that failed */
    int64_t began_ns, flushed_ns;
    int count;
    struct lab_series *series[LAB_MAX_SERIES]; /* further series go to the CSV file only */
};

/* What one meter read in one interval. */
struct lab_sample {
    const char *subject, *event;
    enum lab_unit unit;
    int64_t from_ns, to_ns; /* on the monotonic clock */
    struct lab_count count;
};

/* Checks that both files can be written, without changing existing ones yet. If name is NULL, it chooses an
 * unused name in the current folder. */
bool lab_recording_open(struct lab_recording *recording, const char *name,
                        char problem[static LAB_PROBLEM_SIZE]);

/* Call one of these two after lab_recording_open. */
void lab_recording_begin(struct lab_recording *recording, int64_t now_ns);
void lab_recording_cancel(struct lab_recording *recording);

void lab_recording_add(struct lab_recording *recording, const struct lab_sample *sample);

void lab_recording_print_totals(const struct lab_recording *recording, FILE *out);

/* Completes both files and frees the series. csv_path and html_path remain valid. */
bool lab_recording_end(struct lab_recording *recording, char problem[static LAB_PROBLEM_SIZE]);
