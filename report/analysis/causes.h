/* Why a parallel region does not scale. */
#pragma once

#include "report/analysis/analysis.h"
#include "report/run/text.h"

/* A region's figures, summed over its call paths, their children and all threads. */
struct region_sums {
    double time_ns[METRIC_TIMES];
    double calls, wall_ns; /* of the masters */
    double threads, masters;
    uint32_t node;    /* its longest call path */
    uint32_t busiest; /* the thread with the most work */
    double busiest_ns;
};

struct diagnosis {
    const char *cause; /* NULL if little is lost */
    struct text evidence;
    const char *advice;
    double severity_ns;
    bool predicted;   /* the severity is what the region would have lost unfolded, or rests on a counter */
    double slowed_ns; /* the work that it would not have needed on one core */
    uint32_t thread;  /* the thread to look at, or CUBE_NONE */
};

struct diagnosis causes_diagnose(const struct cube *cube, const struct region_sums *sums,
                                 const struct region_facts *facts);
