/* Why a parallel region does not scale. */
#ifndef REGUL_REPORT_ANALYSIS_CAUSES_H
#define REGUL_REPORT_ANALYSIS_CAUSES_H

#include "report/analysis/analysis.h"
#include "report/run/text.h"

/* A region's figures over all its call paths and threads, what lies within it included. */
struct region_sums {
    double time_ns[METRIC_TIMES];
    double calls, wall_ns; /* of the masters */
    double threads, masters;
    uint32_t node;    /* its longest call path */
    uint32_t busiest; /* the thread with the most work */
    double busiest_ns;
};

struct verdict {
    const char *cause; /* NULL if little is lost */
    struct text evidence;
    const char *advice;
    double stake_ns;
    bool predicted;   /* the stake is not what this run lost, but what it would have lost unfolded */
    double slowed_ns; /* the part of this run's work that one core would not have needed */
    uint32_t thread;  /* the one to look at, or CUBE_NONE */
};

struct verdict causes_judge(const struct cube *cube, const struct region_sums *sums,
                            const struct region_facts *facts);

#endif
