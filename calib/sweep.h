/* Runs the kernels over delays, working sets and core counts, within a budget of time. */
#ifndef REGUL_CALIB_SWEEP_H
#define REGUL_CALIB_SWEEP_H

#include "calib/events.h"
#include "calib/kernels.h"
#include "calib/layout.h"

#define CALIB_MAX_DELAY_POINTS 80
#define CALIB_MAX_SIZE_POINTS 200

/* One load. The arrays go by the sweep's core counts, and hold medians, or NAN for what was not measured. */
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
    double cpu_part; /* of the time that the threads had their CPUs: below 1 on a busy machine */
    /* First the points for the fit: every delay on the largest working set, and a few that stay in the cache,
     * to expose an event that counts hits. Then every working set with no delay, on one core and on all. */
    int delay_points, points;
    struct calib_point point[CALIB_MAX_DELAY_POINTS + CALIB_MAX_SIZE_POINTS];
};

/* Chooses the core counts and the loads. It keeps the events. */
void calib_sweep_plan(struct calib_sweep *sweep, const struct calib_layout *layout, bool quick);

/* Measures what was planned, and reports the part done, from 0 to 1, as it goes. Returns 0 or -errno. */
int calib_sweep_run(struct calib_sweep *sweep, const struct calib_layout *layout, int64_t budget_ns,
                    void (*progress)(double part));

#endif
