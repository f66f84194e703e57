/* The speedup to report. A decision wants the last few trials, and a report the whole run. Pure. */
#ifndef REGUL_POLICY_TALLY_H
#define REGUL_POLICY_TALLY_H

#define REGUL_TALLY_SAMPLES 16

struct regul_tally {
    double busy_ns; /* the time that it speaks for */
    float samples[REGUL_TALLY_SAMPLES];
    float median;
    int trials, kept;
    int halvings; /* of the samples, which stay evenly spread over the trials */
};

void regul_tally_add(struct regul_tally *tally, double speedup);

#endif
