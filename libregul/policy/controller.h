/* Chooses a region's cores from its estimates. Pure: no clock, no I/O, no allocation. */
#ifndef REGUL_POLICY_CONTROLLER_H
#define REGUL_POLICY_CONTROLLER_H

#include <stdbool.h>

#define REGUL_MAX_LEVELS 26

/* The core counts worth telling apart, rising from one. The top rung is the region unfolded, and all others
 * are folded. A team larger than the machine has its full count twice, since folding it can save time. */
struct regul_candidates {
    int levels;
    short cores[REGUL_MAX_LEVELS];
};

/* What either estimator says of one rung. */
struct regul_point {
    float speed; /* relative to the controller's rung, or 0 if unknown */
    float error; /* relative standard error */
};

struct regul_policy {
    double min_gain;
    bool waiting; /* somebody would use a core that is given up */
    double limit; /* the cores that a quota or the daemon allows, or 0 */
};

struct regul_controller {
    short level;
    short direction; /* of the last move */
    short reversals; /* each one makes the next move need better evidence */
};

void regul_candidates_init(struct regul_candidates *candidates, int team, int cpus);

/* The highest rung with at most that many cores, or the lowest. */
int regul_candidates_find(const struct regul_candidates *candidates, double cores);

/* Whether the controller would move to a rung if the estimate were wrong by that many standard errors in the
 * rung's favour. A negative number asks for proof, and a positive one for a chance. */
bool regul_would_move(const struct regul_controller *controller, const struct regul_candidates *candidates,
                      const struct regul_point *estimate, const struct regul_policy *policy, int level,
                      double errors);

/* Moves the controller if the estimate, which has a point for each rung, calls for it. Returns its rung. */
int regul_decide(struct regul_controller *controller, const struct regul_candidates *candidates,
                 const struct regul_point *estimate, const struct regul_policy *policy);

#endif
