/* Arranges a report's metrics, call paths and threads as Cube's three trees. Each list is in depth-first
 * order, and an index in it is the id in the file. The layout must not outlive the report. */
#pragma once

#include <string.h>

#include "report/run/heap.h"
#include "report/run/text.h"

struct cubex_metric {
    struct text key;
    const char *title, *unit, *meaning;
    size_t depth;
    const char *source; /* the report's key, or NULL if it is the sum of the metrics below it */
};

struct cubex_path {
    const json_t *path;
    size_t depth;
};

struct cubex_thread {
    const json_t *process;
    size_t index; /* in the report */
    int number;
};

struct cubex_layout {
    LIST(struct cubex_metric) metrics;
    LIST(struct cubex_path) paths;
    LIST(struct cubex_thread) threads; /* by host, and then by process */
    json_t *common_root;               /* a path above the roots, if the run has several programs */
};

/* Times are stored as doubles, and all else as integers. */
static inline bool cubex_is_time(const struct cubex_metric *metric)
{
    return strcmp(metric->unit, "seconds") == 0;
}

void cubex_layout_make(struct cubex_layout *layout, const json_t *report);
void cubex_layout_free(struct cubex_layout *layout);
