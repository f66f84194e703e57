/* The tuner chooses the cores for each call of one region. Start reading the policy here.
 *
 * A level is an index into the region's candidate core counts (candidates.h). The caller runs a call on
 * tuner->cores and reports its time. The tuner adds calls up into an observation, which is their mean time
 * over about a millisecond, and gives that to the workload class with calls of a similar length
 * (workload_class.h). Each class has its own current level. Now and then the tuner runs a trial (trial.h):
 * one observation on another level, which it compares with those just before and after it.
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
    int64_t change_ns;              /* regul's own time in changing to this level */
    int64_t enough_ns, close_at_ns; /* it ends at this much busy time, or at this time on the clock */
    int calls, min_calls, max_calls;
    bool changed; /* the last observation was on another level */
    bool cold;    /* the next call finds the threads asleep and the caches cold, so it is only a warm-up */
};

/* What the change to the batch's level has cost, if a call takes call_ns there. */
static inline double regul_batch_change_ns(const struct regul_batch *batch, double call_ns)
{
    return (double)batch->change_ns + MAX((double)batch->warm_up_ns - call_ns, 0);
}

struct regul_tuner {
    int level, cores;    /* for the next call */
    int64_t expected_ns; /* of that call, or 0 if unknown */
    int64_t overrun_ns;  /* a folded call that takes longer should get all its cores back; 0 if unknown */
    struct regul_batch batch;
    enum regul_tuner_step step;
    struct regul_workload_class *current; /* NULL before the first observation */
    struct regul_comparison comparison;   /* with the level of a trial, or the one that a move has left */
    int min_calls;                        /* in an observation; it rises when the class keeps changing */
    int observations_in_class;            /* since the class last changed */
    int switch_score;   /* rises with each class that lasted for less than two observations */
    int since_overrun;  /* observations since the last overrun that folding caused */
    int64_t spun_ns;    /* that the last one may have lost to shares that spun for each other */
    bool fitted;        /* an observation on the class's own level has matched it since it was chosen */
    bool suspect_stall; /* the last observation was far too long; a second one changes the class */
    bool ran_folded;    /* the last call */
    int64_t set_up_after_ns[2]; /* of another region's call that came after an unfolded and a folded one */
    float *prediction;          /* the model's speedup on each level, followed by its error */
    bool predicted;             /* the prediction is from the running observation */
    struct regul_candidates candidates; /* as the current class has them */
    struct regul_workload_class *workloads[REGUL_WORKLOAD_CLASSES];
};

void regul_tuner_init(struct regul_tuner *tuner, int team, int cpus);
void regul_tuner_free(struct regul_tuner *tuner);

/* Whether the next call is folded. */
static inline bool regul_tuner_folds(const struct regul_tuner *tuner)
{
    return tuner->level < regul_top_level(&tuner->candidates);
}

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

/* Adds the time that regul took to move or wake threads for the next call. previous is the tuner of the call
 * before it, or NULL. Between two regions that cost will recur, so it counts in the times of both. It also
 * recurs if an unregulated region has "disturbed" the threads. */
static inline void regul_tuner_add_set_up(struct regul_tuner *tuner, struct regul_tuner *previous,
                                          bool disturbed, int64_t set_up_ns)
{
    struct regul_batch *batch = &tuner->batch;
    bool alternates = previous && previous != tuner, recurs = alternates || disturbed;
    tuner->ran_folded = regul_tuner_folds(tuner);
    if (alternates)
        previous->set_up_after_ns[previous->ran_folded] = set_up_ns;
    if (batch->cold || (batch->changed && batch->calls == 0 && !recurs))
        batch->change_ns += set_up_ns;
    else
        batch->busy_ns += set_up_ns + (alternates ? tuner->set_up_after_ns[tuner->ran_folded] : 0);
}

/* Ends the observation and chooses the next level. Pass overran if the last call was folded and had to be
 * given more cores; the observation need not be complete then. */
void regul_tuner_conclude(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs, bool overran);

/* The phase tuner has changed its mode. This drops the running observation, and moves at once. */
void regul_tuner_follow_phase(struct regul_tuner *tuner, const struct regul_policy_inputs *inputs);

/* Stores the model's speedup on each level. It goes to the class that the running observation falls in. */
void regul_tuner_predicted(struct regul_tuner *tuner, const float *speedups, double error);

/* Writes REGUL_WORKLOAD_CLASSES summaries, the current class's first. Returns false if that one is empty. */
bool regul_tuner_summarize(const struct regul_tuner *tuner, struct regul_trial_summary *summaries);

/* Gives a new tuner the summaries of an earlier run. */
void regul_tuner_restore(struct regul_tuner *tuner, const struct regul_trial_summary *summaries,
                         const struct regul_policy_inputs *inputs);

/* The level that the region runs on outside trials. */
static inline int regul_tuner_current_level(const struct regul_tuner *tuner)
{
    return tuner->current ? tuner->current->controller.level : regul_top_level(&tuner->candidates);
}
