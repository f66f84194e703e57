#include "calib/choice.h"

#include <math.h>
#include <string.h>

/* Removing 30% of the absolute error is about the same as explaining half of the variance. */
static const double min_explained = 0.3;

void calib_gather(struct calib_samples *samples, const struct calib_sweep *sweep, int event, int read_count,
                  int count)
{
    samples->count = 0;
    for (const struct calib_point *point = sweep->point; point < sweep->point + sweep->delay_points; point++)
        if (isfinite(point->rate[event][read_count]) && point->speedup[count] > 0)
            samples->at[samples->count++] =
                (struct calib_sample){point->rate[event][read_count], point->speedup[count]};
}

/* Fits the lines for rates read on one core count. Returns the part of the error that they remove, or NAN. */
static double fit_lines(struct regul_model *model, const struct calib_sweep *sweep, int event, int read)
{
    double error = 0, blind_error = 0;
    for (int count = 1; count < sweep->counts; count++) {
        struct calib_samples samples;
        calib_gather(&samples, sweep, event, read, count);
        if (samples.count < CALIB_MIN_SAMPLES)
            return NAN;
        model->line[read][count] = calib_fit_line(&samples, sweep->cores[count]);
        error += model->line[read][count].error;
        blind_error += calib_blind_error(&samples);
    }
    model->error += error / sweep->counts / (sweep->counts - 1);
    return blind_error > 0 ? fmax(1 - error / blind_error, 0) : 0;
}

static bool is_always_zero(const struct calib_sweep *sweep, int event)
{
    for (const struct calib_point *point = sweep->point; point < sweep->point + sweep->delay_points; point++)
        for (int count = 0; count < sweep->counts; count++)
            if (point->rate[event][count] > 0)
                return false;
    return true;
}

static enum calib_verdict evaluate(struct calib_candidate *candidate, const struct calib_sweep *sweep,
                                   int event)
{
    if (sweep->counts < 2)
        return CALIB_UNCOUNTED;
    candidate->model.counts = sweep->counts;
    candidate->explained = 1;
    for (int read = 0; read < sweep->counts; read++) {
        candidate->model.cores[read] = sweep->cores[read];
        double explained = fit_lines(&candidate->model, sweep, event, read);
        if (isnan(explained))
            return CALIB_UNCOUNTED;
        candidate->explained = fmin(candidate->explained, explained);
    }
    if (is_always_zero(sweep, event))
        return CALIB_ALWAYS_ZERO;
    /* An event that counts memory traffic saturates first when all cores run, so test that case. */
    struct calib_samples samples;
    calib_gather(&samples, sweep, event, sweep->counts - 1, sweep->counts - 1);
    if (calib_saturates(&samples))
        return CALIB_SATURATES;
    return candidate->explained < min_explained ? CALIB_EXPLAINS_LITTLE : CALIB_USABLE;
}

static bool is_better(const struct calib_candidate *one, const struct calib_candidate *other)
{
    if (other && (one->verdict == CALIB_USABLE) != (other->verdict == CALIB_USABLE))
        return one->verdict == CALIB_USABLE;
    return !other || one->model.error < other->model.error;
}

void calib_choose(struct calib_choice *choice, const struct calib_sweep *sweep, bool force)
{
    choice->chosen = NULL;
    for (int event = 0; event < sweep->events.count; event++) {
        struct calib_candidate *candidate = &choice->candidate[event];
        *candidate = (struct calib_candidate){0};
        memcpy(candidate->model.event, sweep->events.at[event].name, REGUL_EVENT_NAME_SIZE);
        memcpy(candidate->model.kernel_event, sweep->events.at[event].kernel_name, REGUL_EVENT_NAME_SIZE);
        candidate->verdict = evaluate(candidate, sweep, event);
        bool acceptable = force ? calib_has_lines(candidate) : candidate->verdict == CALIB_USABLE;
        if (acceptable && is_better(candidate, choice->chosen))
            choice->chosen = candidate;
    }
}

const char *calib_outcome(const struct calib_choice *choice, const struct calib_candidate *candidate)
{
    static const char *const outcomes[][2] = {
        [CALIB_UNCOUNTED] = {"rejected: too few readings"},
        [CALIB_ALWAYS_ZERO] = {"rejected: always zero"},
        [CALIB_SATURATES] = {"rejected: saturates", "forced: saturates"},
        [CALIB_EXPLAINS_LITTLE] = {"rejected: explains little", "forced: explains little"},
        [CALIB_USABLE] = {"usable", "chosen"},
    };
    return outcomes[candidate->verdict][candidate == choice->chosen];
}
