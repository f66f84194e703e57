/* Measures the STREAM kernels over a range of delays, working sets and core counts, within a time budget. */
#pragma once

#include "calib/events.h"
#include "calib/kernels.h"
#include "calib/layout.h"

#define CALIB_MAX_DELAY_POINTS 80
#define CALIB_MAX_SIZE_POINTS 200

/* The medians for one load, indexed like the sweep's core counts. What was not measured is NAN. */
struct calib_point {
    struct calib_load load;
    double bytes_per_ns[REGUL_MODEL_COUNTS];
    double speedup[REGUL_MODEL_COUNTS];
    double rate[CALIB_MAX_EVENTS][REGUL_MODEL_COUNTS];
};

struct calib_sweep {
    struct calib_events events;
    int counts;
    int cores[REGUL_MODEL_COUNTS];
    size_t largest_bytes;
    double cpu_part; /* the threads' CPU time over the elapsed time: below 1 on a busy machine */
    /* The first delay_points are for the fit: every delay on the largest working set, and a few loads that
     * fit the cache, to expose an event that counts hits. The rest vary the working set, with no delay. */
    int delay_points, points;
    struct calib_point point[CALIB_MAX_DELAY_POINTS + CALIB_MAX_SIZE_POINTS];
};

/* Chooses the core counts and the loads. It leaves sweep->events unchanged. */
void calib_sweep_plan(struct calib_sweep *sweep, const struct calib_layout *layout, bool quick);

/* Measures what was planned, and reports the part done, from 0 to 1, as it goes. Returns 0 or -errno. */
int calib_sweep_run(struct calib_sweep *sweep, const struct calib_layout *layout, int64_t budget_ns,
                    void (*progress)(double part));
