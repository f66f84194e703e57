#include "report/analysis/causes.h"

#include <math.h>
#include <string.h>

#define LEAST_LOSS 0.1     /* the part of its core time that a region must lose to get a cause */
#define MOSTLY_FOLDED 0.25 /* the part of its calls above which a region counts as folded */
#define OVERSUBSCRIBED 0.2 /* the part of its work spent waiting for a CPU that gives this cause */
#define SHORT_CALL_NS 20e3 /* a call with less work than this is too short */
#define SLOWER 0.9         /* memory bandwidth alone cannot explain a speedup below this */
#define LEAST_CALLS 3      /* for a mean to count */

/* A region's core time when it runs on all its cores, divided into work and kinds of loss. */
struct losses {
    double whole_ns, work_ns, uneven_ns, lock_ns, fork_ns;
    double slowed_ns; /* a part of the work */
    double calls, cores;
    double speedup; /* 0 if unknown */
    bool modelled;  /* the speedup comes from a counter */
    bool predicted;
};

static bool is_parallel(const struct region_run *run)
{
    return strcmp(run->way, "parallel") == 0;
}

static const struct region_run *widest_run(const struct region_facts *facts)
{
    const struct region_run *widest = NULL;
    for (size_t i = 0; i < facts->runs.count; i++)
        if (is_parallel(&facts->runs.at[i]) && (!widest || facts->runs.at[i].cores > widest->cores))
            widest = &facts->runs.at[i];
    return widest && widest->cores > 1 ? widest : NULL;
}

static const struct region_run *one_core_run(const struct region_facts *facts)
{
    const struct region_run *most = NULL;
    for (size_t i = 0; i < facts->runs.count; i++)
        if (facts->runs.at[i].cores == 1 && (!most || facts->runs.at[i].calls > most->calls))
            most = &facts->runs.at[i];
    return most && most->calls >= LEAST_CALLS ? most : NULL;
}

/* Prefers the controller's curve. It compares consecutive calls, which is fairer than a whole run's means. */
static void find_speedup(struct losses *losses, const struct region_facts *facts)
{
    const json_t *curve = json_object_get(facts->entry, "curve");
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *point = json_array_get(curve, i);
        if (number_in(point, "cores") == losses->cores && losses->cores > 1 &&
            number_in(point, "speedup") > 0.001) {
            losses->speedup = number_in(point, "speedup");
            losses->modelled = strcmp(text_in(point, "source"), "predicted") == 0;
        }
    }
    const struct region_run *wide = widest_run(facts), *narrow = one_core_run(facts);
    if (losses->speedup == 0 && wide && wide->calls >= LEAST_CALLS && narrow)
        losses->speedup = narrow->time_ns / narrow->calls / (wide->time_ns / wide->calls);
}

/* Folding hides the losses, so they are extrapolated from the calls on all cores. Returns the wall time. */
static double extrapolate(struct losses *losses, const struct region_facts *facts, double team)
{
    const struct region_run *wide = widest_run(facts), *narrow = one_core_run(facts);
    double wall_ns = wide->time_ns / wide->calls * losses->calls;
    if (narrow && narrow->calls > wide->calls && losses->speedup > 0)
        wall_ns = narrow->time_ns / narrow->calls * losses->calls / losses->speedup;
    double factor = wall_ns / wide->time_ns;
    losses->work_ns = wide->work_ns * factor;
    losses->uneven_ns = wide->imbalance_ns * factor;
    losses->lock_ns = wide->lock_ns * factor;
    losses->fork_ns = fmax(team * wall_ns - losses->work_ns - losses->uneven_ns - losses->lock_ns, 0);
    losses->predicted = true;
    return wall_ns;
}

static struct losses find_losses(const struct region_sums *sums, const struct region_facts *facts)
{
    const double *time_ns = sums->time_ns;
    double team = fmax(sums->threads / fmax(sums->masters, 1), 1), wall_ns = sums->wall_ns;
    double full_cores = number_in(facts->entry, "full_cores"), folded_calls = 0;
    struct losses losses = {.work_ns = time_ns[METRIC_WORK],
                            .uneven_ns = time_ns[METRIC_IMBALANCE] + time_ns[METRIC_TASK_WAIT],
                            .lock_ns = time_ns[METRIC_LOCK_WAIT],
                            .fork_ns = time_ns[METRIC_FORK],
                            .calls = fmax(sums->calls, 1),
                            .cores = full_cores >= 1 ? fmin(full_cores, team) : team};
    find_speedup(&losses, facts);
    for (size_t i = 0; i < facts->runs.count; i++)
        folded_calls += is_parallel(&facts->runs.at[i]) ? 0 : facts->runs.at[i].calls;
    bool folded = folded_calls > MOSTLY_FOLDED * losses.calls;
    if (folded && widest_run(facts))
        wall_ns = extrapolate(&losses, facts, team);
    losses.predicted |= folded;
    if (losses.speedup > 0 && (!folded || widest_run(facts)))
        losses.slowed_ns = fmax(losses.work_ns * losses.cores / team - losses.speedup * wall_ns, 0);
    /* Converts thread time to core time, which is less if there are more threads than cores. */
    double *parts[] = {&losses.work_ns, &losses.uneven_ns, &losses.lock_ns, &losses.fork_ns};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        losses.whole_ns += *parts[i] *= losses.cores / team;
    return losses;
}

static void explain_oversubscribed(struct diagnosis *diagnosis, const struct region_facts *facts,
                                   double queued)
{
    double team = number_in(facts->entry, "team"), cores = number_in(facts->entry, "full_cores");
    diagnosis->cause = "oversubscribed";
    diagnosis->evidence =
        text_format("Its threads wait for a CPU during %s of their work", text_percent(queued, 1).text);
    if (team > cores && cores >= 1) {
        diagnosis->evidence = text_format("%s: %.0f threads share %s.", diagnosis->evidence.text, team,
                                          text_count((size_t)cores, "core", "cores").text);
        diagnosis->advice = "Ask for no more threads than cores: see OMP_NUM_THREADS and num_threads.";
    } else {
        diagnosis->evidence = text_format("%s: others use them.", diagnosis->evidence.text);
        diagnosis->advice = "Give each program or rank its own cores, or queue work with 'regul submit'.";
    }
}

static void explain_too_short(struct diagnosis *diagnosis, const struct losses *losses)
{
    diagnosis->cause = "too short";
    diagnosis->evidence =
        text_format("A call has %s of work, and loses %s to starting and joining threads.",
                    text_time((losses->work_ns - losses->slowed_ns) / losses->calls / 1e9).text,
                    text_time(diagnosis->severity_ns / losses->calls / 1e9).text);
    diagnosis->advice = "Parallelise an outer loop, merge regions, or add if() for small sizes.";
}

static void explain_uneven(struct diagnosis *diagnosis, const struct cube *cube,
                           const struct region_sums *sums, const struct losses *losses)
{
    diagnosis->cause = "uneven";
    diagnosis->thread = sums->busiest;
    diagnosis->evidence = text_format("Barriers take %s of its time; %s has %.1f times the mean work.",
                                      text_percent(losses->uneven_ns, losses->whole_ns).text,
                                      cube_thread_name(cube, sums->busiest).text,
                                      sums->busiest_ns * sums->threads / fmax(sums->time_ns[METRIC_WORK], 1));
    diagnosis->advice = "Try schedule(dynamic) or smaller pieces, and nowait where order allows.";
}

static void explain_lock_waits(struct diagnosis *diagnosis, const struct losses *losses)
{
    diagnosis->cause = "contended";
    diagnosis->evidence = text_format("Its threads wait at locks and critical blocks for %s of their time.",
                                      text_percent(losses->lock_ns, losses->whole_ns).text);
    diagnosis->advice = "Use a reduction or per-thread data, or do less while holding the lock.";
}

static void explain_slowdown(struct diagnosis *diagnosis, const struct losses *losses)
{
    bool contended = losses->speedup < SLOWER && !losses->modelled;
    diagnosis->cause = contended ? "contended" : "memory-bound";
    diagnosis->evidence =
        text_format("%.0f cores give a %s speedup of %.2f: the same work takes %.1f times as long.",
                    losses->cores, losses->modelled ? "predicted" : "measured", losses->speedup,
                    losses->work_ns / fmax(losses->work_ns - losses->slowed_ns, 1));
    diagnosis->advice = contended ? "Threads write shared cache lines: replace atomics, pad per-thread data."
                                  : "Move less data (fuse or block loops, narrower types); see 'regul mem'.";
}

struct diagnosis causes_diagnose(const struct cube *cube, const struct region_sums *sums,
                                 const struct region_facts *facts)
{
    struct losses losses = find_losses(sums, facts);
    double queued = facts->sampled_ns > 0 ? fmin(facts->queued_ns / facts->sampled_ns, 1) : 0;
    double excess_ns = fmax(losses.slowed_ns, queued * losses.work_ns);
    struct diagnosis diagnosis = {.severity_ns =
                                      losses.uneven_ns + losses.lock_ns + losses.fork_ns + excess_ns,
                                  .predicted = losses.predicted || (losses.modelled && losses.slowed_ns > 0),
                                  .thread = CUBE_NONE};
    const struct region_run *wide = widest_run(facts);
    if (wide && losses.work_ns > 0)
        diagnosis.slowed_ns = fmin(wide->work_ns, sums->time_ns[METRIC_WORK]) * excess_ns / losses.work_ns;
    if (diagnosis.severity_ns <= LEAST_LOSS * losses.whole_ns || sums->threads <= sums->masters)
        return diagnosis;

    double worst_ns = fmax(fmax(losses.uneven_ns, losses.lock_ns), fmax(losses.fork_ns, losses.slowed_ns));
    bool is_short = (losses.work_ns - losses.slowed_ns) / losses.calls < SHORT_CALL_NS;
    if (queued >= OVERSUBSCRIBED && !is_short)
        explain_oversubscribed(&diagnosis, facts, queued);
    else if (worst_ns == losses.lock_ns)
        explain_lock_waits(&diagnosis, &losses);
    else if (is_short || worst_ns == losses.fork_ns)
        explain_too_short(&diagnosis, &losses);
    else if (worst_ns == losses.uneven_ns)
        explain_uneven(&diagnosis, cube, sums, &losses);
    else
        explain_slowdown(&diagnosis, &losses);
    return diagnosis;
}
