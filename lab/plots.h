/* Writes a recording's HTML page: a chart for each event, with a line for each subject. */
#pragma once

#include "lab/series.h"

/* Set truncated if the CSV file has more series than these. Returns 0 or -errno. */
int lab_write_plots(const char *path, struct lab_series *const *series, int count, bool truncated,
                    const char *csv_path);
