/* All that regul keeps for one master: its team, and the parts that control adds. Each part belongs to one
 * module. Only the master uses a part, unless its type says otherwise. */
#pragma once

#include "ompt_tool/control/watch.h"

/* The running call, or else the last. call.c owns it, and barrier_interval.c acts for it within a call.
 * Whoever changes an input of the plan clears "repeatable". */
struct current_call {
    struct region *region;
    struct region *intervals; /* while the call is tuned at its barriers */
    bool timed, trial;
    bool repeatable;            /* its plan would do for the next call too */
    bool contended;             /* system_state.contended, when the threads' waits were last chosen */
    int64_t began_ns, ended_ns; /* of the last timed call */
};

/* plan.c owns it. */
struct planner {
    int carried_size; /* of the last call if it was carried, or 0. The workers must then load their modes */
    int64_t unfolded_ns; /* about when the last unfolded call began */
    uint64_t random;     /* for REGUL_SHUFFLE */
};

struct regulator {
    struct team team; /* first, for regulator_of */
    struct watch watch;
    struct current_call current;
    struct region_table regions;
    struct planner planner;
    struct regul_budget budget; /* tuning.c owns it */
    struct claim claim;
};

static inline struct regulator *regulator_of(struct team *team)
{
    return (struct regulator *)team;
}
