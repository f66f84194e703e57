/* Adds up a run's region statistics: one total for each region, whichever threads and processes ran it. */
#pragma once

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
    struct regul_region_stats longest; /* the entry with the most time; its choice is the one shown */
    struct regul_caller callers[REGUL_STATS_CALLERS]; /* of its first call, the nearest first */
    int caller_count;
};

struct regul_totals {
    struct regul_region_total **regions; /* sorted by wasted time, the most first */
    size_t region_count;
    int processes;
    bool several_threads; /* several threads started regions, so the times may overlap */
    int usable_cores;     /* the most that any process had */
    double quota;         /* the largest that any process had, in CPUs, or 0 */
    int64_t time_ns, freed_ns;
    int unfitted_team;             /* the largest */
    struct regul_rank_stats ranks; /* their sum */
    struct regul_estimate estimate;
    char *notes[REGUL_MAX_NOTES]; /* all different */
    int note_count, notes_left_out;
};

/* Reads a folder of statistics files, as regul_stats_read does. Returns 0 or -errno. Free the totals in both
 * cases. */
int regul_totals_read(struct regul_totals *totals, const char *folder, bool shared);

void regul_totals_free(struct regul_totals *totals);
