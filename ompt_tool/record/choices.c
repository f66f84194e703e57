#include "ompt_tool/record/choices.h"

#include <string.h>

#include "libregul/base/util.h"
#include "ompt_tool/control/process.h"
#include "ompt_tool/loader/loader.h"

#define SHORTEST_STEP_NS (5 * REGUL_MS)
#define STEPS_SO_FAR 200 /* a step lasts at least this part of the run */

bool record_choices_attach(struct record_thread *thread, struct live_node *node, const void *code)
{
    if (node->region)
        return true;
    void **place = record_table_find(&thread->facts, (uintptr_t)code, loader_generation, KIND_REGION);
    if (place && !*place) {
        struct live_region *region = record_allocate(sizeof *region);
        if (region)
            region->code = node->code;
        record_publish(*place = region, LIVE_REGION);
    }
    node->region = place ? record_ref(*place) : 0;
    return node->region;
}

static void add_run(struct live_region *region, const struct record_totals *totals, int64_t call_ns)
{
    struct live_run *run = record_at(region->runs);
    while (run && (run->cores != totals->cores || run->way != totals->way))
        run = record_at(run->next);
    if (!run) {
        if (!(run = record_allocate(sizeof *run)))
            return;
        *run =
            (struct live_run){run->head, record_ref(region), region->runs, totals->cores, .way = totals->way};
        region->runs = record_publish(run, LIVE_RUN);
    }
    run->calls++;
    run->time_ns += call_ns;
    run->work_ns += totals->work_ns - totals->lock_ns;
    run->imbalance_ns += totals->imbalance_ns;
    run->lock_ns += totals->lock_ns;
}

/* A team larger than the machine has two rungs with all the cores, and the unfolded one counts. */
static void copy_curve(struct live_region *region, const struct regul_tuner *tuner)
{
    struct live_point curve[LIVE_CURVE_POINTS] = {0};
    int count = 0;
    struct caller_state caller = caller_save();
    for (int level = 0; level < MIN(tuner->candidates.levels, LIVE_CURVE_POINTS); level++) {
        enum regul_estimator source;
        double speedup = regul_tuner_usual_speedup(tuner, level, &source);
        if (speedup <= 0)
            continue;
        count -= count && curve[count - 1].cores == tuner->candidates.cores[level];
        curve[count++] = (struct live_point){tuner->candidates.cores[level], source == REGUL_ESTIMATOR_MODEL,
                                             (float)speedup};
    }
    caller_restore(caller);
    if (count > 1)
        memcpy(region->curve, curve, sizeof curve);
}

void record_choices_note(struct live_region *region, const struct team *team,
                         const struct record_totals *totals, int64_t began_ns, int64_t ended_ns)
{
    const struct region *judged = team->call.region;
    const struct regul_region_stats *stats = judged->stats;
    add_run(region, totals, ended_ns - began_ns);
    struct live_choice choice = {stats->cores, stats->way, stats->reason};
    if (!region->team || memcmp(&choice, &region->choice, sizeof choice) != 0) {
        struct live_decision *decision = record_allocate(sizeof *decision);
        if (decision)
            *decision = (struct live_decision){decision->head, record_ref(region), choice,
                                               region->team ? ended_ns : began_ns};
        record_publish(decision, LIVE_DECISION);
        region->choice = choice;
    }
    region->team = judged->request;
    region->full_cores = judged->full_cores;
    if (judged->intervals && judged->intervals->observations)
        judged = judged->intervals;
    if (region->observations != judged->observations) {
        region->observations = judged->observations;
        copy_curve(region, &judged->tuner);
    }
}

static void add_span(struct record_timeline *timeline, uint32_t thread, const struct team *team, int cores,
                     int64_t until_ns)
{
    struct live_step *step = timeline->step;
    int64_t age_ns = timeline->until_ns - ((struct live_process *)record_part.base)->began_ns;
    if (!step || step->length_ns >= MAX(SHORTEST_STEP_NS, age_ns / STEPS_SO_FAR)) {
        if (!(step = record_allocate(sizeof *step)))
            return;
        step->thread = thread;
        step->at_ns = timeline->until_ns;
        record_publish(timeline->step = step, LIVE_STEP);
    }
    step->core_ns += cores * (until_ns - timeline->until_ns);
    step->length_ns = until_ns - step->at_ns;
    step->claimed = team->lending.claimed;
    step->jobs = process.jobs_running;
    step->waiting = process.waiting;
    timeline->until_ns = until_ns;
}

void record_choices_extend(struct record_timeline *timeline, uint32_t thread, const struct team *team,
                           int cores, int64_t began_ns, int64_t ended_ns)
{
    if (!timeline->until_ns)
        timeline->until_ns = thread ? began_ns : ((struct live_process *)record_part.base)->began_ns;
    add_span(timeline, thread, team, 1, began_ns);
    add_span(timeline, thread, team, cores, ended_ns);
}
