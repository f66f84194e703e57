/* Judges one region, call by call: it gathers calls into observations, tells the region's behaviours apart,
 * interleaves trials, and names the rung for the next call. It reads no clock and does no I/O. */
#ifndef REGUL_POLICY_TUNER_H
#define REGUL_POLICY_TUNER_H

#include "libregul/policy/trial_summary.h"

#define REGUL_WORKLOAD_CLASSES 3

enum regul_tuner_step {
    REGUL_AT_CURRENT_LEVEL,
    REGUL_ON_TRIAL,
    REGUL_AFTER_TRIAL, /* the observation at home that closes a trial */
    REGUL_RETREATING,  /* unfolded, since a folded call overran */
};

struct regul_batch {
    int64_t busy_ns, longest_ns, warm_up_ns;
    int64_t enough_ns, close_at_ns;
    int calls, least_calls, most_calls;
    bool cold; /* its first call pays for the change of rung, and is left out */
};

struct regul_tuner {
    int level;           /* for the next call */
    int64_t expected_ns; /* of that call, or 0 if unknown */
    int64_t overrun_ns;  /* beyond this it is not the call that was expected; 0 if unknown */
    struct regul_batch batch;
    enum regul_tuner_step step;
    struct regul_workload_class *current; /* NULL before the first observation */
    int trial_level;
    double before_ns, trial_ns;
    int least_calls; /* in an observation: more than one where lengths change from call to call */
    int stay, restlessness, since_overrun;
    bool doubt;        /* the last observation was far too long, which a stall explains once */
    float *prediction; /* for each rung, then its error */
    bool predicted;    /* during this observation */
    struct regul_candidates candidates;
    struct regul_workload_class *workloads[REGUL_WORKLOAD_CLASSES];
};

void regul_tuner_init(struct regul_tuner *tuner, int team, int cpus);
void regul_tuner_free(struct regul_tuner *tuner);

/* Takes in that many calls of one length, which ran on the judge's rung. Returns true when an observation is
 * ready to conclude. It runs for every call, so it is short and leaves the floating-point flags alone. */
static inline bool regul_tuner_add(struct regul_tuner *tuner, int64_t call_ns, int calls, int64_t now_ns)
{
    struct regul_batch *batch = &tuner->batch;
    if (batch->cold) {
        batch->cold = false;
        batch->warm_up_ns = call_ns;
        return false;
    }
    batch->busy_ns += call_ns * calls;
    batch->calls += calls;
    batch->longest_ns = call_ns > batch->longest_ns ? call_ns : batch->longest_ns;
    return batch->calls >= batch->least_calls &&
           (batch->busy_ns >= batch->enough_ns || batch->calls >= batch->most_calls ||
            (now_ns >= batch->close_at_ns && batch->calls >= 8));
}

/* Ends the observation and chooses the next rung. Overran says that the last call was folded and had to be
 * given more cores; it may then be called before regul_tuner_add returns true. */
void regul_tuner_conclude(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs, bool overran);

/* Takes in the model's speedup on each rung, for the behaviour that the running observation turns out to
 * show. */
void regul_tuner_predicted(struct regul_tuner *tuner, const float *speedups, double error);

/* Draws REGUL_WORKLOAD_CLASSES lessons, the current behaviour's first. Returns whether that one has any. */
bool regul_tuner_summarize(const struct regul_tuner *tuner, struct regul_trial_summary *summaries);

/* Starts a new judge from the lessons of an earlier run. */
void regul_tuner_restore(struct regul_tuner *tuner, const struct regul_trial_summary *summaries,
                         const struct regul_policy_inputs *inputs);

/* The chosen rung, leaving trials aside. */
int regul_tuner_current_level(const struct regul_tuner *tuner);

/* A rung's speedup against one core, or 0 if unknown. */
double regul_tuner_speedup(const struct regul_tuner *tuner, int level, enum regul_estimator *source);

/* The same for reports: that of the behaviour which took the most time, and on the last rung the median of
 * its trials. */
double regul_tuner_usual_speedup(const struct regul_tuner *tuner, int level, enum regul_estimator *source);

/* Whether a behaviour with a tenth of the time, or the one that reports show, has another rung than the
 * current one. */
bool regul_tuner_is_mixed(const struct regul_tuner *tuner);

/* Of the behaviours that have had a trial, that of the one which took the most time, or NULL. */
const struct regul_tally *regul_tuner_main_tally(const struct regul_tuner *tuner);

#endif
