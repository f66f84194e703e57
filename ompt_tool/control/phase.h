/* Connects a master's calls to its phase tuner (libregul/policy/phase_tuner.h). That tuner acts only while
 * the program has its cores to itself. Only the master calls these. */
#pragma once

#include "ompt_tool/control/regulator.h"

/* Returns true once after each change of the mode, if the region's own tuner must follow it. */
bool phase_has_moved(const struct regulator *regulator, struct region *region);

/* Changes the cores that the region's own tuner has chosen, and the fork, to those of the phase. */
void phase_adjust_plan(struct regulator *regulator, struct region *region, struct plan *plan);

/* Adds a call that has ended. */
static inline void phase_add_call(struct regulator *regulator, const struct region *region)
{
    struct regul_phase_slice *slice = &regulator->phase.tuner.slice;
    if (!regulator->current.in_phase)
        return;
    slice->work_ns += region->phase_work_ns;
    slice->core_work_ns += region->phase_work_ns * regulator->team.call.cores;
    slice->synchronizations += 1 + region->barriers;
}

/* Adds the time up to the end of a timed call, and may change the mode. */
void phase_add_time(struct regulator *regulator, int64_t now_ns);

/* The cores that the phase gives the region outside trials, or 0 if that is left to its own tuner. */
int phase_cores(const struct regulator *regulator, const struct region *region);

/* What the region's calls would take without regul over what they take, or 0 if the phase does not say. */
double phase_default_slowdown(const struct regulator *regulator, const struct region *region);

/* Decides after an observation whether the region's calls are short. last_ns is the last one's time, and
 * may_fold says that its own tuner is free to choose. */
void phase_classify(struct regulator *regulator, struct region *region, int64_t last_ns, bool may_fold);
