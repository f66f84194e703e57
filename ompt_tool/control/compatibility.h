/* Decides which ways of folding are ruled out for a region, and why. Few reasons hold for the whole process.
 * What a region's code does is found while it runs: see fold/home.h. */
#pragma once

#include "ompt_tool/control/region.h"
#include "ompt_tool/fold/team.h"

struct compatibility {
    const char *no_carry;       /* completes "not carried, because ...". NULL if carry is possible */
    enum regul_reason no_turns; /* REGUL_WHY_UNDECIDED if turns are possible */
};

/* The target and teams constructs that the calling thread is within. Their wrappers count them. */
extern _Thread_local int target_or_teams_depth;

/* The loader's generation at the last compatibility_survey. */
extern atomic_uint compatibility_generation;

/* Examines the loaded objects and the environment again, and reads the runtime's settings if it is new. */
void compatibility_survey(struct runtime *runtime);

/* What holds for every call of the region. */
struct compatibility compatibility_check(const struct team *team, const struct region *region);

/* Whether the running call's real threads may meet at regul's barrier: see fold/turns_barrier.h. */
bool compatibility_serves_barriers(const struct team *team);

/* A further reason why the call that is beginning cannot be carried, or NULL. */
const char *compatibility_check_call(const struct team *team, const struct region *region);

/* Call it when libomp is loaded, since the program may unset the variables once libomp has read them. */
void compatibility_read_variables(void);

/* Rules carry out for all regions, from the next call on. Any thread may call it. The reason must be static.
 */
void compatibility_rule_out_carry(const char *reason);

/* Rules it out for libomp's regions. Call it while libomp starts. */
void compatibility_note_other_tool(void);

enum carried {
    CARRIED_THROUGH,   /* carrying the call lost no time */
    CARRIED_HOME,      /* a share asked to go home */
    CARRIED_INTO_STALL /* the monitor had to send the shares home */
};

/* Counts a carried call. Carry backs off exponentially from a region whose shares keep going home. The cause
 * is the function that a share called, or NULL. */
void compatibility_note_carried(struct region *region, enum carried outcome, const char *cause);

/* Returns whether the back-off keeps this call from being carried, and counts it down. */
bool compatibility_backs_off(struct region *region);

/* Tells the summary why the region was not carried. The reason must be static. */
void compatibility_report(struct region *region, const char *reason);
