/* Turns the counter readings of a sampled call into the model's prediction of the region's speedups. */
#pragma once

#include "ompt_tool/control/region.h"
#include "ompt_tool/fold/team.h"

/* The clock with which the shares of the region's next call measure their busy time. */
clockid_t prediction_clock(const struct region *region);

/* Collects the readings of the call that has just ended, and gives the prediction to the region's tuner. */
void prediction_update(const struct team *team, struct region *region, int64_t call_ns);
