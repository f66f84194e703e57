/* Every number that tunes the policy, with its unit and its reason. 'make simulate' shows what a change does.
 * A difference of times that is called relative is a natural logarithm, so 0.01 is about 1%. */
#pragma once

#include "libregul/base/util.h"
#include "libregul/policy/backoff.h"

static const struct regul_parameters {
    /* Timing calls. */
    int64_t observation_ns; /* long enough to average short calls, and short enough to try often */
    int64_t time_slice_ns;  /* the kernel's. Sharing a core shows only over several of them */
    int64_t switch_ns;      /* a share that is shorter gains much if it is carried, and not switched to by the
                               kernel */
    int64_t overrun_ns;     /* a folded call may be late by this much, beyond twice its expected time */
    int most_calls;         /* that an observation takes in, to average over a cycle of lengths */
    double class_ratio;     /* calls this many times longer or shorter probably scale differently */
    double drift;           /* relative. A greater change of the calls' time makes the trials stale */
    double smoothing;       /* the weight of the newest value in a moving average */
    double first_noise;     /* relative, of an observation, until it has been measured */
    double least_error;     /* relative. A trial differs by this much from a lasting move */

    /* What a curve is expected to look like, as standard deviations. */
    double slope_deviation;   /* from linear scaling, where 1 means that a core adds nothing */
    double slope_correlation; /* between neighbouring steps: a flat curve tends to stay flat */
    double end_deviation; /* relative. Only the top level does not fold, and only one core shares no data */
    double ageing;        /* the part of the first uncertainty that returns at a recheck */
    double surprise;      /* in standard errors. A trial further off is a stall or a new phase */

    /* Choosing. */
    double tie;             /* relative. Half the cores win if they are slower by less than this */
    double hysteresis;      /* relative. A move must gain this much, since it costs time itself */
    double reversal_margin; /* in standard errors. Each reversal asks for this much more certainty */
    double gain_gap;        /* in speedup. A lent core is taken back this far above --min-gain */
    double beyond_limit;    /* the exponent of the penalty. Above 1, since throttling stalls a whole team */
    double shared_core;     /* the part of a core that one more thread gets among competing programs */
    double least_gain;      /* relative. A trial that promises less is not worth disturbing the program */
    int64_t horizon_ns;     /* a region is expected to run this long yet, plus as long as it has run */

    /* Spending, as parts of the elapsed time. */
    int64_t first_credit_ns; /* a short program can try its first regions at once */
    double trial_rate;       /* a program that scales must lose under 1% */
    double early_rate;       /* the credit grows this fast at first, when a decision is worth most */
    int64_t early_ns;        /* until it has reached this, which a run of 10 s earns in any case */
    double waited_rate;      /* while others want cores, since a late decision costs them too */
    double recheck_rate;     /* most rechecks find nothing new */
    double savings_rate;     /* of the time that folding saves, this part may go to further trials */
    double loss_margin;      /* relative. An uncertain loss is counted higher by up to this much */
    double reserve;  /* the part of --max-slowdown that is kept back, since losses are only estimated */
    int64_t loan_ns; /* a loan that --max-slowdown would end sooner is not worth starting */

    /* Tuning a phase's short regions together. */
    int64_t dense_ns;       /* with more time than this between calls and barriers, they cost under 1% */
    int64_t phase_slice_ns; /* a trial is judged this often, and may always lose half as much */
    struct regul_backoff_range phase_trial; /* a mode must be faster for this long, since noise drifts */

    /* Gang scheduling. */
    int64_t gang_quantum_ns; /* long against the milliseconds for which a pausing team still spins */
    int64_t gang_step_ns;    /* with less between barriers, the switches under turns cost over 5% */

    /* Back-offs. */
    int penalty; /* what has lost much time is not repeated for this many times as long */
    struct regul_backoff_range
        gang_membership; /* of its own running, until the team shares its cores again to compare */
    struct regul_backoff_range phase_retry; /* between trials of a mode that keeps losing */
    struct regul_backoff_range recheck;     /* between trials of a curve that keeps being confirmed */
    struct regul_backoff_range failure;     /* after an overrun, a false alarm or a fold that lent nothing */
    struct regul_backoff_range hold; /* before lending: a job needs a time slice to get anything done */
} regul_parameters = {
    .observation_ns = REGUL_MS,
    .time_slice_ns = 4 * REGUL_MS,
    .switch_ns = 100 * REGUL_US,
    .overrun_ns = 1500 * REGUL_US,
    .most_calls = 256,
    .class_ratio = 4,
    .drift = 0.26,
    .smoothing = 0.2,
    .first_noise = 0.1,
    .least_error = 0.01,

    .slope_deviation = 0.7,
    .slope_correlation = 0.7,
    .end_deviation = 0.3,
    .ageing = 0.001,
    .surprise = 3,

    .tie = 0.02,
    .hysteresis = 0.005,
    .reversal_margin = 0.75,
    .gain_gap = 0.1,
    .beyond_limit = 1.4,
    .shared_core = 1.0 / 3,
    .least_gain = 0.002,
    .horizon_ns = REGUL_SECOND,

    .first_credit_ns = 2 * REGUL_MS,
    .trial_rate = 0.0075,
    .early_rate = 0.025,
    .early_ns = 60 * REGUL_MS,
    .waited_rate = 0.08,
    .recheck_rate = 0.003,
    .savings_rate = 0.03,
    .loss_margin = 0.05,
    .reserve = 0.2,
    .loan_ns = 50 * REGUL_MS,

    .dense_ns = 150 * REGUL_US,
    .phase_slice_ns = 500 * REGUL_US,
    .phase_trial = {16 * REGUL_MS, 128 * REGUL_MS},

    .gang_quantum_ns = 100 * REGUL_MS,
    .gang_step_ns = 50 * REGUL_US,

    .penalty = 50,
    .gang_membership = {4 * REGUL_SECOND, 32 * REGUL_SECOND},
    .phase_retry = {48 * REGUL_MS, REGUL_SECOND},
    .recheck = {32 * REGUL_MS, REGUL_SECOND},
    .failure = {REGUL_SECOND / 8, 16 * REGUL_SECOND},
    .hold = {4 * REGUL_MS, 256 * REGUL_MS},
};
