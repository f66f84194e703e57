/* Plans one call or barrier interval: turns the cores that the tuner or the user has chosen into a way to run
 * it, claims those cores, and prepares the threads. */
#pragma once

#include "ompt_tool/control/regulator.h"

/* Also claims the cores and alerts the monitor. If the way is carry, the call is prepared for carry_begin. */
struct plan plan_make(struct regulator *regulator, struct region *region);

/* Pins or unpins the real threads, and sets how they wait. */
void plan_apply(struct regulator *regulator, struct region *region, const struct plan *plan);

/* Whether the region wants more cores than the launcher has allotted. It then runs on those without trials:
 * a quota may be exceeded for a moment, but an allotment may not. */
bool plan_exceeds_allotment(const struct region *region);

/* How the threads of an unfolded call wait. */
enum waits plan_unfolded_waits(const struct regulator *regulator, const struct region *region);
