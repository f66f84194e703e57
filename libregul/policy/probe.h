/* The probe estimator. A trial is one observation on another rung, between two on the home rung, so slow
 * drift cancels. Each rung keeps its last five. Pure. */
#ifndef REGUL_POLICY_PROBE_H
#define REGUL_POLICY_PROBE_H

#include <stdint.h>

#include "libregul/policy/controller.h"

#define REGUL_WINDOW 5

struct regul_window {
    float current_ns[REGUL_WINDOW], trial_ns[REGUL_WINDOW]; /* a call's mean time, newest first */
    float last_speed;                                       /* outlives the trials that it came from, or 0 */
    int32_t count;
    int64_t tried_at_ns;
};

/* Takes in one trial of a rung. */
void regul_probe_record(struct regul_window *window, double current_ns, double trial_ns, int64_t now_ns);

/* The rung's speed against home. Noise is the relative deviation of a single observation. */
struct regul_point regul_probe_estimate(const struct regul_window *window, double noise);

/* Restates every rung's trials against a new home, whose speed against the old one is given. */
void regul_probe_rebase(struct regul_window *windows, int levels, int old_current, int new_current,
                        double speed);

#endif
