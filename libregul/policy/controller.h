/* The controller picks a region's level from an estimate of each level's speed. While nobody waits for cores
 * it picks the fastest. While somebody does, each core must also add min_gain of one core's speed. It moves
 * only if the gain exceeds the estimate's error, and asks for more after each reversal, so that noise does
 * not make it oscillate. Pure: no clock, no I/O, no allocation. */
#pragma once

#include <stdbool.h>

#define REGUL_MAX_LEVELS 26

/* The core counts to choose from, rising from one. A level is an index into them. The top level is the
 * region unfolded, and all others are folded. If the team is larger than the machine, the top two levels
 * both have all the cores, because folding such a team can save time. */
struct regul_candidates {
    int levels;
    short cores[REGUL_MAX_LEVELS];
};

/* The estimate for one level. */
struct regul_point {
    float speed; /* relative to the current level, or 0 if unknown */
    float error; /* relative standard error */
};

struct regul_policy {
    double min_gain; /* --min-gain */
    bool waiting;    /* a job or another program would use a core that is given up */
    double limit;    /* the cores that a quota or the daemon allows, or 0 */
};

struct regul_controller {
    short level;     /* the current level */
    short direction; /* of the last move: 1 for up, -1 for down, or 0 */
    short reversals; /* changes of direction */
};

void regul_candidates_init(struct regul_candidates *candidates, int team, int cpus);

/* The highest level with at most that many cores, or the lowest. */
int regul_candidates_find(const struct regul_candidates *candidates, double cores);

/* Whether a level would beat the current one if it were faster than estimated by that many standard errors.
 * A negative number thus asks whether it surely does, and a positive one whether it might. */
bool regul_would_move(const struct regul_controller *controller, const struct regul_candidates *candidates,
                      const struct regul_point *estimate, const struct regul_policy *policy, int level,
                      double errors);

/* Moves to the best level, given a point for each level. Returns the current level. */
int regul_decide(struct regul_controller *controller, const struct regul_candidates *candidates,
                 const struct regul_point *estimate, const struct regul_policy *policy);
