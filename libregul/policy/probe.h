/* The probe estimates a level's speed from trials. A trial is one observation on that level, compared with
 * the two on the current level just before and after it, so that slow drift cancels out. Pure. */
#pragma once

#include <stdint.h>

#include "libregul/policy/controller.h"

#define REGUL_WINDOW 5

/* One level's latest trials. */
struct regul_window {
    float current_ns[REGUL_WINDOW], trial_ns[REGUL_WINDOW]; /* a call's mean time, newest first */
    float last_speed; /* kept when the trials are dropped; 0 if unknown */
    int32_t count;
    int64_t tried_at_ns;
};

void regul_probe_record(struct regul_window *window, double current_ns, double trial_ns, int64_t now_ns);

/* The speed relative to the current level. noise is the relative standard deviation of one observation. */
struct regul_point regul_probe_estimate(const struct regul_window *window, double noise);

/* Makes all trials relative to a new current level, given its speed relative to the old one. */
void regul_probe_rebase(struct regul_window *windows, int levels, int old_current, int new_current,
                        double speed);
