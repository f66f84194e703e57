/* Sets a region's judge in its surroundings: who waits, what trials may cost, and how slow the program may
 * get. */
#ifndef REGUL_TOOL_CONTROL_PACING_H
#define REGUL_TOOL_CONTROL_PACING_H

#include "ompt_tool/fold/team.h"

/* Concludes the region's observation if it is ready, and brings its ledger entry up to date. */
void pacing_conclude(struct team *team, struct region *region, bool ready, bool overran, int64_t now_ns);

/* Whether the region's cores are the controller's to choose. */
bool pacing_may_fold(const struct team *team, const struct region *region);

/* Starts a new region from what earlier runs have learnt. */
void pacing_load_cached(struct team *team, struct region *region);

#endif
