#include "report/analysis/losses.h"

#include <math.h>
#include <string.h>

#include "libregul/base/util.h"
#include "libregul/policy/speedups.h"
#include "report/run/json_values.h"

#define MOSTLY_FOLDED 0.25 /* the part of its calls above which a region counts as folded */
#define LEAST_CALLS 2      /* for a mean to count */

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

/* Calls that had only one thread anyway, as with if(), are smaller than the others and no comparison. */
static const struct region_run *one_core_run(const struct region_facts *facts)
{
    const struct region_run *most = NULL;
    for (size_t i = 0; i < facts->runs.count; i++)
        if (facts->runs.at[i].cores == 1 && !is_parallel(&facts->runs.at[i]) &&
            (!most || facts->runs.at[i].calls > most->calls))
            most = &facts->runs.at[i];
    return most;
}

json_t *losses_curve(const struct region_facts *facts)
{
    json_t *curve = json_array(), *point;
    size_t i;
    json_array_foreach (json_object_get(facts->entry, "curve"), i, point) {
        double speedup = regul_speedup_possible(number_in(point, "speedup"), number_in(point, "cores"));
        if (speedup <= 0)
            continue;
        json_t *copy = json_copy(point);
        json_object_set_new(copy, "speedup", json_real(speedup));
        json_array_append_new(curve, copy);
    }
    return curve;
}

/* Only the curve will do, since it compares consecutive calls. Those of a whole run may differ in size. */
static void find_speedup(struct losses *losses, const struct region_facts *facts)
{
    json_t *curve = losses_curve(facts), *point;
    size_t i;
    json_array_foreach (curve, i, point) {
        if (number_in(point, "cores") == losses->cores && losses->cores > 1) {
            losses->speedup = number_in(point, "speedup");
            losses->modelled = strcmp(text_in(point, "source"), "predicted") == 0;
        }
    }
    json_decref(curve);
}

static void add_up(struct losses *losses)
{
    losses->whole_ns = losses->work_ns + losses->uneven_ns + losses->lock_ns + losses->fork_ns;
}

/* Keeps the proportions of the parts. */
static void scale_to(struct losses *losses, double whole_ns)
{
    double factor = whole_ns / fmax(losses->whole_ns, 1);
    double *parts[] = {&losses->work_ns, &losses->uneven_ns, &losses->lock_ns, &losses->fork_ns,
                       &losses->slowed_ns};
    for (size_t i = 0; i < REGUL_COUNT(parts); i++)
        *parts[i] *= factor;
    add_up(losses);
}

/* A trial may have met a noisy moment, and the run's means may compare calls of different sizes. So the work
 * counts as slowed only as far as both show it. */
static void find_slowed(struct losses *losses, const struct region_facts *facts)
{
    const struct region_run *wide = widest_run(facts), *narrow = one_core_run(facts);
    if (losses->speedup <= 0)
        return;
    double needed_ns = losses->speedup * losses->whole_ns / losses->cores;
    losses->confirmed = wide && wide->work_ns > 0 && wide->calls >= LEAST_CALLS && narrow &&
                        narrow->calls >= LEAST_CALLS && !losses->modelled;
    if (losses->confirmed)
        needed_ns = fmax(needed_ns, losses->work_ns * (narrow->work_ns / narrow->calls) /
                                        (wide->work_ns * losses->cores / losses->team / wide->calls));
    losses->slowed_ns = fmax(losses->work_ns - needed_ns, 0);
}

/* Folding hides the losses, so their proportions are taken from the calls on all cores. Those may be few, and
 * include the start of the threads, so the curve gives a call's length where it can. */
static void take_wide_calls(struct losses *losses, const struct region_facts *facts)
{
    const struct region_run *wide = widest_run(facts), *narrow = one_core_run(facts);
    losses->basis = LOSSES_SCALED;
    losses->work_ns = wide->work_ns;
    losses->uneven_ns = wide->imbalance_ns;
    losses->lock_ns = wide->lock_ns;
    losses->fork_ns =
        fmax(losses->team * wide->time_ns - wide->work_ns - wide->imbalance_ns - wide->lock_ns, 0);
    add_up(losses);
    losses->call_ns = narrow && narrow->calls > wide->calls && losses->speedup > 0
                          ? narrow->time_ns / narrow->calls / losses->speedup
                          : wide->time_ns / wide->calls;
}

/* A folded call still shows how its work is divided. What else the curve says is lost counts as slowed work.
 */
static void take_folded_calls(struct losses *losses, double calls)
{
    losses->basis = losses->speedup > 0 ? LOSSES_BY_CURVE : LOSSES_HIDDEN;
    losses->fork_ns = 0;
    if (losses->speedup > 0)
        losses->work_ns = fmax(losses->work_ns, losses->work_ns * losses->cores / losses->speedup -
                                                    losses->uneven_ns - losses->lock_ns);
    add_up(losses);
    losses->call_ns = losses->whole_ns / losses->cores / calls;
}

struct losses losses_find(const struct region_sums *sums, const struct region_facts *facts)
{
    const double *time_ns = sums->time_ns;
    const struct region_run *wide = widest_run(facts), *narrow = one_core_run(facts);
    double team = fmax(sums->threads / fmax(sums->masters, 1), 1), calls = fmax(sums->calls, 1);
    /* The entry describes the last call, which may have had a smaller team. */
    double full_cores = fmax(number_in(facts->entry, "full_cores"), wide ? wide->cores : 0), folded_calls = 0;
    struct losses losses = {.cores = full_cores >= 1 ? fmin(full_cores, team) : team,
                            .team = team,
                            .work_ns = time_ns[METRIC_WORK],
                            .uneven_ns = time_ns[METRIC_IMBALANCE] + time_ns[METRIC_TASK_WAIT],
                            .lock_ns = time_ns[METRIC_LOCK_WAIT],
                            .fork_ns = time_ns[METRIC_FORK],
                            .queued =
                                facts->sampled_ns > 0 ? fmin(facts->queued_ns / facts->sampled_ns, 1) : 0,
                            .call_ns = sums->wall_ns / calls,
                            .wide_work_ns = wide ? fmin(wide->work_ns, time_ns[METRIC_WORK]) : 0};
    add_up(&losses);
    find_speedup(&losses, facts);
    for (size_t i = 0; i < facts->runs.count; i++) {
        const struct region_run *run = &facts->runs.at[i];
        folded_calls += is_parallel(run) ? 0 : run->calls;
        losses.unused_ns += is_parallel(run) ? 0 : fmax(losses.cores - run->cores, 0) * run->time_ns;
    }
    /* A call on all cores cannot have had more core time than its threads had. */
    double core_ns = losses.whole_ns * losses.cores / team;
    if (folded_calls > MOSTLY_FOLDED * calls) {
        if (wide)
            take_wide_calls(&losses, facts);
        else
            take_folded_calls(&losses, calls);
        core_ns = losses.cores * fmin(losses.call_ns * calls, sums->wall_ns);
    }
    scale_to(&losses, core_ns);
    find_slowed(&losses, facts);
    bool mostly_narrow = narrow && 2 * narrow->calls > calls;
    losses.call_work_ns = mostly_narrow                     ? narrow->work_ns / narrow->calls
                          : losses.basis == LOSSES_MEASURED ? (losses.work_ns - losses.slowed_ns) / calls
                                                            : time_ns[METRIC_WORK] / calls;
    return losses;
}
