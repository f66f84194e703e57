/* Fits a model to each event of a sweep, and chooses among them. Pure. */
#ifndef REGUL_CALIB_CHOICE_H
#define REGUL_CALIB_CHOICE_H

#include "calib/fit.h"
#include "calib/sweep.h"

enum calib_verdict {
    CALIB_UNCOUNTED,
    CALIB_SATURATES,
    CALIB_EXPLAINS_LITTLE,
    CALIB_USABLE,
};

struct calib_candidate {
    struct regul_model model; /* its event is always there, and its lines unless it is uncounted */
    double explained;         /* the part of a blind guess's error that it removes, where it does worst */
    enum calib_verdict verdict;
};

struct calib_choice {
    struct calib_candidate candidate[CALIB_MAX_EVENTS]; /* by the sweep's events */
    const struct calib_candidate *chosen;               /* NULL if none will do */
};

/* Chooses the usable event with the least error. With force, a rejected one will do if none is usable. */
void calib_choose(struct calib_choice *choice, const struct calib_sweep *sweep, bool force);

/* The speedups on one of the sweep's core counts, against an event's rates on another. */
void calib_gather(struct calib_samples *samples, const struct calib_sweep *sweep, int event, int read_count,
                  int count);

/* What became of a candidate, in a few words. */
const char *calib_outcome(const struct calib_choice *choice, const struct calib_candidate *candidate);

#endif
