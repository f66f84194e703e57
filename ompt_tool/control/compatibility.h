/* Says which ways to fold a region cannot use, and why. Only a few facts hold for the whole process. What a
 * region's code does shows while it runs: see fold/home.h. */
#ifndef REGUL_CONTROL_COMPATIBILITY_H
#define REGUL_CONTROL_COMPATIBILITY_H

#include "ompt_tool/fold/team.h"

struct compatibility {
    const char *no_carry;       /* completes "not carried, because ...". NULL if carry is possible */
    enum regul_reason no_turns; /* REGUL_WHY_UNDECIDED if turns are possible */
};

/* What holds for every call of the region. */
struct compatibility compatibility_check(const struct team *team, const struct region *region);

/* Why the call that is beginning cannot be carried, besides that, or NULL. */
const char *compatibility_check_call(const struct team *team, const struct region *region);

/* Notes libomp's settings for good. Call it when libomp is loaded, since the program may unset them once that
 * has read them. */
void compatibility_read_variables(void);

/* Looks at the loaded objects and the settings again. */
void compatibility_survey(void);

/* Rules carry out for every region, from the next call on. The reason must last. */
void compatibility_rule_out_carry(const char *reason);

enum carried {
    CARRIED_THROUGH,   /* nothing was lost by carrying it */
    CARRIED_HOME,      /* a share asked to go home */
    CARRIED_INTO_STALL /* the monitor had to send the shares home */
};

/* Takes in a carried call. A region whose shares keep going home is carried ever more rarely. The cause is
 * what a share called, or NULL. */
void compatibility_note_carried(struct region *region, enum carried outcome, const char *cause);

/* Returns whether the region must sit this call out for that reason, and counts it. */
bool compatibility_defers_carry(struct region *region);

/* Tells the summary why the region was not carried. The reason must last. */
void compatibility_report(struct region *region, const char *reason);

#endif
