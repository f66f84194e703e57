/* The median speedup of a whole run, for reports. Decisions use only the last few trials. Pure. */
#pragma once

#define REGUL_HISTORY_SAMPLES 16

struct regul_speedup_history {
    double busy_ns; /* the time of the calls that it covers */
    float samples[REGUL_HISTORY_SAMPLES];
    float median;
    int trials, kept;
    int halvings; /* every 2^halvings-th trial is kept, so the samples span the run evenly */
};

void regul_history_add(struct regul_speedup_history *history, double speedup);
