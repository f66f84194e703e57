/* Turns the judge's or the user's choice of cores into a way to run one call, and readies the threads. */
#ifndef REGUL_TOOL_CONTROL_PLAN_H
#define REGUL_TOOL_CONTROL_PLAN_H

#include "ompt_tool/control/call.h"

struct plan {
    int cores;
    enum regul_fold fold;
    bool folded, forced, trial;
};

struct plan plan_make(struct team *team, const struct region *region);

/* Such a region runs on the allotted cores, without trials: a quota may be overdrawn for a while, but not
 * these. */
bool plan_exceeds_allotment(const struct region *region);

/* The cores that the call needs from the daemon. */
int plan_claim(const struct team *team, const struct plan *plan);

/* If it returns carry, the call is prepared. */
enum regul_way plan_choose_way(struct team *team, struct region *region, const struct plan *plan);

/* Lets a bound master roam while its calls are folded, and puts it back for one that is not. */
void plan_place_master(struct team *team, const struct region *region, const struct plan *plan,
                       enum regul_way way);

/* How the threads of an unfolded call wait. */
enum waits plan_unfolded_waits(const struct region *region);

/* Readies the real threads for any way but carry. Rested says that they have had time to fall asleep. */
void plan_ready_threads(struct team *team, struct region *region, const struct plan *plan, enum regul_way way,
                        bool rested);

#endif
