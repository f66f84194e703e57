/* Names a run's regions for the summary, from the symbols of their objects and of their callers. */
#pragma once

#include "report/run/heap.h"
#include "report/run/text.h"
#include "report/run/totals.h"

/* What is unknown is empty, or 0. All text is printable. */
struct region_name {
    struct text function; /* the function that contains the construct */
    struct text caller;   /* if that is unknown, the nearest named function on the first call's stack */
    struct text file;
    int line;
};

/* A cache of open objects. It is empty when zeroed, and must not outlive the totals. */
struct region_namer {
    LIST(struct {
        const char *path;
        struct regul_symbols *symbols;
    })
    objects;
};

struct region_name region_name_find(struct region_namer *namer, const struct regul_region_total *total);

void region_namer_close(struct region_namer *namer);
