/* The controller picks a region's level from its curve. While nobody waits for cores it picks the fastest.
 * While somebody does, each core must also add enough to the speedup. It moves only if the gain exceeds the
 * curve's error, and asks for more after each reversal, so that noise does not make it oscillate.
 * Pure: no clock, no I/O, no allocation. */
#pragma once

#include "libregul/policy/curve.h"

/* What the levels are judged by, apart from their speed. */
struct regul_terms {
    double limit;       /* the cores that a quota, the daemon or competing programs leave, or 0 */
    double give_below;  /* a core that adds less to the speedup is given up. 0 if nobody else would use it */
    double take_above;  /* and one that adds more is taken back */
    int unpriced;       /* those two do not apply to the first so many cores */
    bool one_core_only; /* no other folded level can run */
    bool shares;        /* somebody else would use a core */
    bool held_back;     /* --max-slowdown has lowered the two thresholds */
    bool overspent;     /* it has been exceeded, so not even a tie goes to fewer cores */
};

static inline bool regul_exceeds_limit(const struct regul_terms *terms, int cores)
{
    return terms->limit > 0 && cores > terms->limit;
}

struct regul_controller {
    short level;     /* the current level */
    short direction; /* of the last move: 1 for up, -1 for down, or 0 */
    short reversals; /* changes of direction */
};

struct regul_choice {
    const struct regul_candidates *candidates;
    const struct regul_curve *curve;
    struct regul_terms terms;
};

static inline bool regul_can_run(const struct regul_choice *choice, int level)
{
    return !choice->terms.one_core_only || level == 0 || level == regul_top_level(choice->candidates);
}

/* The logarithm of how much better a level is than the current one. Above 0 it is worth a move. */
double regul_advantage(const struct regul_choice *choice, int level, int current);

/* The part of its time that a level loses against the top level, or 0. It errs on the high side, since a
 * level is chosen because it looks fast. */
double regul_loss(const struct regul_choice *choice, int level);

/* Moves to the best level. */
void regul_decide(struct regul_controller *controller, const struct regul_choice *choice);
