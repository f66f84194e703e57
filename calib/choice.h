/* Fits a model to each event of a sweep, and chooses among them. Pure. */
#pragma once

#include "calib/fit.h"
#include "calib/sweep.h"

enum calib_verdict {
    CALIB_UNCOUNTED,
    CALIB_ALWAYS_ZERO,
    CALIB_SATURATES,
    CALIB_EXPLAINS_LITTLE,
    CALIB_USABLE,
};

struct calib_candidate {
    struct regul_model model; /* the event is always set; see calib_has_lines */
    double explained;         /* the least part of calib_blind_error that its lines remove */
    enum calib_verdict verdict;
};

static inline bool calib_has_lines(const struct calib_candidate *candidate)
{
    return candidate->verdict != CALIB_UNCOUNTED && candidate->verdict != CALIB_ALWAYS_ZERO;
}

struct calib_choice {
    struct calib_candidate candidate[CALIB_MAX_EVENTS]; /* indexed like the sweep's events */
    const struct calib_candidate *chosen;               /* NULL if none is acceptable */
};

/* Chooses the usable event with the least error. If there is none, force accepts any that has lines. */
void calib_choose(struct calib_choice *choice, const struct calib_sweep *sweep, bool force);

/* Pairs each load's speedup on sweep->cores[count] with the event's rate on sweep->cores[read_count]. */
void calib_gather(struct calib_samples *samples, const struct calib_sweep *sweep, int event, int read_count,
                  int count);

/* Returns a short verdict for the user, such as "chosen" or "rejected: saturates". */
const char *calib_outcome(const struct calib_choice *choice, const struct calib_candidate *candidate);
