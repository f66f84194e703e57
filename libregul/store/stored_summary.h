/* The bytes that the decision cache holds for one trial summary. Version 1 is still read. */
#pragma once

#include "libregul/policy/trial_summary.h"

/* It is written byte for byte, so it has no padding. In version 1, the last byte is always 0. */
union regul_stored_summary {
    struct {
        float unfolded_ns, noise;
        float speeds[2]; /* of one core and of the best folded level, relative to the unfolded region */
        int32_t best_level, trials;
    } first;
    struct {
        float unfolded_ns;
        struct {
            uint16_t cores;
            int16_t slowdown; /* in 2048ths */
        } points[REGUL_SUMMARY_POINTS];
        uint8_t noise, error; /* in 200ths */
        uint8_t unused, version;
    } second;
};

union regul_stored_summary regul_summary_pack(const struct regul_trial_summary *summary);

/* The summary is empty if the bytes make no sense. */
struct regul_trial_summary regul_summary_unpack(const union regul_stored_summary *stored, int team, int cpus);
