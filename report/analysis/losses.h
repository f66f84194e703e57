/* Divides the core time that a region takes on all its cores into work and kinds of loss. */
#pragma once

#include "report/analysis/analysis.h"

/* A region's figures, summed over its call paths, their children and all threads. */
struct region_sums {
    double time_ns[METRIC_TIMES];
    double calls, wall_ns; /* of the masters */
    double barriers;       /* that the masters passed within the calls */
    double threads, masters;
    uint32_t node;    /* its longest call path */
    uint32_t busiest; /* the thread with the most work */
    double busiest_ns;
    double crowded; /* the part of the time in which regul gave way to other programs */
};

/* What the losses rest on. */
enum losses_basis {
    LOSSES_MEASURED, /* most calls ran on all cores */
    LOSSES_SCALED,   /* some did */
    LOSSES_BY_CURVE, /* none did, but the speedup is remembered or predicted */
    LOSSES_HIDDEN,   /* none did, and only the work and its division are known */
};

struct losses {
    enum losses_basis basis;
    double cores, team;
    double whole_ns; /* the sum of the next four. It is at most the region's time on all its cores */
    double work_ns, uneven_ns, lock_ns, fork_ns;
    double slowed_ns;    /* the part of the work that one core would not have needed */
    double queued;       /* the part of their work for which the threads wait for a CPU */
    double call_ns;      /* one call's length on all cores */
    double call_work_ns; /* one call's work on one core */
    double speedup;      /* 0 if unknown */
    bool modelled;       /* the speedup comes from a counter */
    bool confirmed;      /* the trials and the means of the whole run both show the slowed work */
    double wide_work_ns; /* of the calls that ran on all cores */
    double unused_ns;    /* the core time that folding left unused */
};

struct losses losses_find(const struct region_sums *sums, const struct region_facts *facts);

/* The region's curve, without points that cannot be true. The caller owns it. */
json_t *losses_curve(const struct region_facts *facts);
