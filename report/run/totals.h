/* Adds up a run's ledgers: one total for each region, whichever threads and processes ran it. */
#ifndef REGUL_REPORT_RUN_TOTALS_H
#define REGUL_REPORT_RUN_TOTALS_H

#include <stddef.h>

#include "libregul/store/region_stats.h"
#include "report/run/estimate.h"

#define REGUL_MAX_NOTES 5

struct regul_caller {
    char *object;
    uint64_t offset;
};

struct regul_region_total {
    char *object;
    uint64_t offset;
    uint64_t calls;
    int64_t time_ns;
    struct regul_region_stats longest; /* the entry with the most time, whose choice stands for all */
    struct regul_caller callers[REGUL_STATS_CALLERS]; /* of its first call, the nearest first */
    int caller_count;
};

struct regul_totals {
    struct regul_region_total **regions; /* the worst first: the longest, and the furthest from scaling */
    size_t region_count;
    int processes;
    bool several_threads; /* started regions, so their times may overlap */
    int usable_cores;     /* the most that any process had */
    int64_t time_ns, freed_ns;
    struct regul_estimate estimate;
    char *notes[REGUL_MAX_NOTES]; /* all different */
    int note_count, notes_left_out;
};

/* Reads a folder of ledgers. Returns 0 or -errno, and in both cases the totals must be freed. */
int regul_totals_read(struct regul_totals *totals, const char *folder);

void regul_totals_free(struct regul_totals *totals);

#endif
