/* Names a run's regions for the summary, from the symbols of their objects and of their callers. */
#ifndef REGUL_REPORT_OUTPUT_REGION_NAME_H
#define REGUL_REPORT_OUTPUT_REGION_NAME_H

#include "report/run/heap.h"
#include "report/run/text.h"
#include "report/run/totals.h"

/* What is unknown is empty, or 0. All text is printable. */
struct region_name {
    struct text function; /* the one that holds the construct */
    struct text caller;   /* only if that is unknown: the nearest function with a name at the first call */
    struct text file;
    int line;
};

/* Keeps objects open from one region to the next. It is empty when zeroed, and must not outlive the totals.
 */
struct region_namer {
    LIST(struct {
        const char *path;
        struct regul_symbols *symbols;
    })
    objects;
};

struct region_name region_name_find(struct region_namer *namer, const struct regul_region_total *total);

void region_namer_close(struct region_namer *namer);

#endif
