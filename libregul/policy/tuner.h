/* The tuner chooses the cores for each call of one region. Start reading the policy here.
 *
 * A level is an index into the region's candidate core counts (controller.h). The caller runs a call on
 * tuner->level and reports its time. The tuner adds calls up into an observation, which is their mean time
 * over about a millisecond, and gives that to the workload class with calls of a similar length
 * (workload_class.h). Each class has its own current level. Now and then the tuner runs a trial: one
 * observation on another level, which it compares with those just before and after it (probe.h).
 *
 * It reads no clock and does no I/O, but it allocates. Not thread-safe: callers must serialize. */
#pragma once

#include "libregul/policy/trial_summary.h"

#define REGUL_WORKLOAD_CLASSES 3

/* What the running observation is for. */
enum regul_tuner_step {
    REGUL_AT_CURRENT_LEVEL,
    REGUL_ON_TRIAL,
    REGUL_AFTER_TRIAL,   /* on the current level again, to complete the trial's comparison */
    REGUL_AFTER_OVERRUN, /* unfolded, to find out why a folded call took far too long */
};

/* The calls of the running observation. */
struct regul_batch {
    int64_t busy_ns, longest_ns, warm_up_ns;
    int64_t enough_ns, close_at_ns; /* it ends at this much busy time, or at this time on the clock */
    int calls, min_calls, max_calls;
    bool cold; /* the next call pays for a change of level, so it counts only in warm_up_ns */
};

struct regul_tuner {
    int level;           /* for the next call */
    int64_t expected_ns; /* of that call, or 0 if unknown */
    int64_t overrun_ns;  /* a folded call that takes longer should get all its cores back; 0 if unknown */
    struct regul_batch batch;
    enum regul_tuner_step step;
    struct regul_workload_class *current; /* NULL before the first observation */
    int trial_level;
    double before_ns, trial_ns; /* a call's mean time before the trial and during it */
    int min_calls;              /* in an observation; it rises when the class keeps changing */
    int observations_in_class;  /* since the class last changed */
    int switch_score;           /* rises with each class that lasted for less than two observations */
    int since_overrun;          /* observations since the last overrun that folding caused */
    bool suspect_stall;         /* the last observation was far too long; a second one changes the class */
    float *prediction;          /* the model's speedup on each level, followed by its error */
    bool predicted;             /* the prediction is from the running observation */
    struct regul_candidates candidates;
    struct regul_workload_class *workloads[REGUL_WORKLOAD_CLASSES];
};

void regul_tuner_init(struct regul_tuner *tuner, int team, int cpus);
void regul_tuner_free(struct regul_tuner *tuner);

/* Adds calls that ran on tuner->level and took call_ns each. Returns true when the observation is complete.
 * It runs for every call, so it uses no floating point, which could change the program's exception flags. */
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
    return batch->calls >= batch->min_calls &&
           (batch->busy_ns >= batch->enough_ns || batch->calls >= batch->max_calls ||
            (now_ns >= batch->close_at_ns && batch->calls >= 8));
}

/* Ends the observation and chooses the next level. Pass overran if the last call was folded and had to be
 * given more cores; the observation need not be complete then. */
void regul_tuner_conclude(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs, bool overran);

/* Stores the model's speedup on each level. It goes to the class that the running observation falls in. */
void regul_tuner_predicted(struct regul_tuner *tuner, const float *speedups, double error);

/* Writes REGUL_WORKLOAD_CLASSES summaries, the current class's first. Returns false if that one is empty. */
bool regul_tuner_summarize(const struct regul_tuner *tuner, struct regul_trial_summary *summaries);

/* Gives a new tuner the summaries of an earlier run. */
void regul_tuner_restore(struct regul_tuner *tuner, const struct regul_trial_summary *summaries,
                         const struct regul_policy_inputs *inputs);

/* The level that the region runs on outside trials. */
int regul_tuner_current_level(const struct regul_tuner *tuner);

/* A level's speedup over one core in the current class, or 0 if unknown. */
double regul_tuner_speedup(const struct regul_tuner *tuner, int level, enum regul_estimator *source);

/* The rest is for reports. The main class is the one that took the most time, of those that had a trial. */

/* A level's speedup in the main class. For the top level it is the median over the whole run. */
double regul_tuner_usual_speedup(const struct regul_tuner *tuner, int level, enum regul_estimator *source);

/* Whether the main class, or classes with over a tenth of the time, differ in level from the current one. */
bool regul_tuner_is_mixed(const struct regul_tuner *tuner);

/* The main class's history, or NULL. */
const struct regul_speedup_history *regul_tuner_main_history(const struct regul_tuner *tuner);
