#include "libregul/policy/savings.h"

#include "libregul/base/util.h"
#include "libregul/policy/logarithm.h"
#include "libregul/policy/parameters.h"

#define USUAL_ERROR 1.15     /* a cap without this room would turn noise into a bias */
#define TEAM_OF_ONE_NS 500   /* about what a runtime takes to start and end one, which carry saves */
#define FORK_NS 2000.0       /* a runtime's fork or barrier takes less than this */
#define FORK_THREAD_NS 250.0 /* plus this for each thread */
#define NEIGHBOURS 2         /* the most by which other regions slow a short one down */

_Static_assert(REGUL_STATS_FIXED >= REGUL_MAX_LEVELS - 1, "each folded level needs an entry");

/* A level's speed relative to the unfolded region, or 0 unless trials or the counter model have given it. */
static double relative_speed(const struct regul_tuner *tuner, int level, enum regul_estimator *source)
{
    int top = regul_top_level(&tuner->candidates);
    *source = REGUL_ESTIMATOR_PROBE;
    if (level == top || !tuner->current)
        return level == top;
    const struct regul_curve *curve = tuner->current->curve;
    if (!regul_curve_is_measured(curve, level) || !regul_curve_is_measured(curve, top))
        *source = REGUL_ESTIMATOR_MODEL;
    if (*source == REGUL_ESTIMATOR_MODEL && !curve->modelled)
        return 0;
    double speed = regul_exp(regul_curve_slowdown(curve, top, level));
    /* One disturbance may have hit all of the last few trials. So a level's speed per core is capped at what
     * one core has had over the whole run. */
    double usual_speedup = tuner->current->history.median;
    return usual_speedup > 0
               ? MIN(speed, MAX(tuner->candidates.cores[level] / usual_speedup, 1) * USUAL_ERROR)
               : speed;
}

/* What one of the observed calls would have taken unfolded, or 0 if unknown. */
static double unfolded_call_ns(const struct regul_observation *observation, double call_ns,
                               enum regul_estimator *source)
{
    const struct regul_tuner *before = observation->before, *after = observation->after;
    int level = observation->folded ? before->level : regul_top_level(&before->candidates);
    double speed = relative_speed(after, level, source);
    if (!observation->folded || before->step != REGUL_ON_TRIAL)
        return call_ns * speed;
    /* A trial is compared with the calls just before it. Those may have had more work, so the saving is
     * capped at what earlier trials have shown. */
    double usual_ns =
        before->comparison.before_ns * relative_speed(after, regul_tuner_current_level(after), source);
    return MIN(usual_ns, call_ns * MAX(speed, 1));
}

/* A short call's time is mostly that of its fork. On several cores carry has a fork of its own, so it says
 * nothing of a smaller team under the runtime. */
static void add_fixed_core_times(struct regul_savings_stats *savings,
                                 const struct regul_observation *observation, int calls, double unfolded_ns,
                                 double default_ns)
{
    const struct regul_tuner *tuner = observation->after;
    bool own_fork = observation->own_fork || observation->inputs->default_slowdown > 0;
    double start_ns = observation->inputs->carries ? TEAM_OF_ONE_NS : 0;
    for (int level = 0; level < (own_fork ? 1 : regul_top_level(&tuner->candidates)); level++) {
        enum regul_estimator source;
        double speed = relative_speed(tuner, level, &source);
        if (speed <= 0 || source != REGUL_ESTIMATOR_PROBE)
            continue;
        if (savings->fixed_cores[level] != tuner->candidates.cores[level]) /* a limit has moved the level */
            savings->fixed[level].unfolded_ns = savings->fixed[level].folded_ns = 0;
        savings->fixed_cores[level] = tuner->candidates.cores[level];
        savings->fixed[level].unfolded_ns += default_ns * calls;
        savings->fixed[level].folded_ns += (unfolded_ns / speed + start_ns) * calls;
    }
}

/* The call may have had more work than usual, and it finished on all cores. At worst, the time until it
 * was unfolded was lost. The batch's other calls are too few to matter. */
static double overrun_loss_ns(const struct regul_tuner *before)
{
    int64_t call_ns = before->batch.calls ? before->batch.longest_ns : before->batch.warm_up_ns;
    return (double)MAX(MIN(call_ns, before->overrun_ns) - before->expected_ns, 0);
}

/* The usual time may date from calls that stalled, so a call that was quicker is taken as it was. One stall
 * or long call in a trial of the phase tuner can put its figure off a hundredfold. So that figure must agree
 * with the region's own trials, apart from the fork and the neighbours, or at least leave the region a short
 * one. */
double regul_savings_default_ns(const struct regul_tuner *tuner, double slowdown, double usual_ns,
                                double call_ns, int barriers)
{
    if (slowdown <= 0)
        return 0;
    enum regul_estimator source;
    double own_ns = MIN(usual_ns, call_ns),
           speed = relative_speed(tuner, regul_tuner_current_level(tuner), &source);
    double fork_ns = speed > 0 ? FORK_NS + FORK_THREAD_NS * tuner->candidates.team
                               : (double)(2 * regul_parameters.dense_ns);
    double most_ns = NEIGHBOURS * own_ns * MAX(speed, 1) + fork_ns * (1.0 + barriers);
    return slowdown * own_ns < most_ns ? slowdown * own_ns : 0;
}

/* Returns whether the observation can be compared with anything. */
static bool add_saving(struct regul_savings_stats *savings, const struct regul_observation *observation)
{
    const struct regul_batch *batch = &observation->before->batch;
    if (observation->overran || batch->calls == 0) {
        savings->saved_ns -= overrun_loss_ns(observation->before);
        return true;
    }
    enum regul_estimator source;
    double call_ns = (double)batch->busy_ns / batch->calls;
    double unfolded_ns = unfolded_call_ns(observation, call_ns, &source);
    double usual_ns =
        observation->before->step == REGUL_ON_TRIAL ? observation->before->comparison.before_ns : call_ns;
    /* The phase tuner's figure also covers the fork, and what neighbouring regions do to each other. */
    double by_phase_ns = regul_savings_default_ns(observation->after, observation->inputs->default_slowdown,
                                                  usual_ns, call_ns, observation->inputs->barriers);
    double default_ns = by_phase_ns > 0 ? by_phase_ns : unfolded_ns;
    if (default_ns <= 0)
        return false;
    int calls = batch->calls + (batch->warm_up_ns > 0);
    savings->saved_ns += (default_ns - call_ns) * calls - regul_batch_change_ns(batch, call_ns);
    savings->predicted |= by_phase_ns <= 0 && source == REGUL_ESTIMATOR_MODEL;
    if (unfolded_ns > 0)
        add_fixed_core_times(savings, observation, calls, unfolded_ns, default_ns);
    return true;
}

void regul_savings_count(struct regul_savings_stats *savings, const struct regul_observation *observation)
{
    const struct regul_tuner *before = observation->before, *after = observation->after;
    const struct regul_policy_inputs *inputs = observation->inputs;
    if (!inputs->may_try)
        return;
    int64_t time_ns = before->batch.busy_ns + before->batch.warm_up_ns;
    savings->observations++;
    savings->tried |= before->step == REGUL_ON_TRIAL;
    savings->intervals |= observation->interval;
    /* After its third observation, only the budget can keep a class from its first trial. */
    savings->unaffordable |= inputs->estimator != REGUL_ESTIMATOR_MODEL &&
                             after->step == REGUL_AT_CURRENT_LEVEL && after->current &&
                             after->current->observations > 2 && !after->suspect_stall;
    if ((observation->folded || observation->own_fork) && !observation->interval)
        savings->counted_ns += time_ns;

    /* Under contention regul makes even unfolded threads sleep instead of spin, and a trial is too short to
     * use up a quota. In both cases no call shows what the program would have done without regul. */
    if (inputs->contended)
        savings->unknown_ns[REGUL_UNKNOWN_CONTENTION] += time_ns;
    else if (inputs->limit > 0)
        savings->unknown_ns[REGUL_UNKNOWN_LIMIT] += time_ns;
    else if (!add_saving(savings, observation) && observation->folded)
        savings->unknown_ns[REGUL_UNKNOWN_UNTRIED] += time_ns;
}

void regul_savings_count_calls(struct regul_savings_stats *savings, int calls, int64_t call_ns,
                               double default_ns, bool changed)
{
    savings->saved_ns += (default_ns - (double)call_ns) * calls;
    savings->counted_ns += changed ? call_ns * calls : 0;
}
