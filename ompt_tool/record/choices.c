#include "ompt_tool/record/choices.h"

#include <string.h>

#include "libregul/base/util.h"
#include "libregul/policy/speedups.h"
#include "ompt_tool/loader/loader.h"
#include "ompt_tool/process/process.h"

bool record_choices_attach(struct record_thread *thread, struct live_node *node, const void *code)
{
    if (node->region)
        return true;
    struct regul_map_key key = {(uintptr_t)code, loader_generation, KIND_REGION};
    struct live_region *region = regul_map_get_pointer(&thread->cache, key);
    if (!region && regul_map_reserve(&thread->cache) && (region = record_allocate(sizeof *region))) {
        region->code = node->code;
        record_publish(region, LIVE_REGION);
        regul_map_set(&thread->cache, key, (uintptr_t)region);
    }
    node->region = record_ref(region);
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

/* A team larger than the machine has two levels with all the cores, and the unfolded one counts. */
static void copy_curve(struct live_region *region, const struct regul_tuner *tuner)
{
    struct live_point curve[LIVE_CURVE_POINTS] = {0};
    int count = 0;
    struct caller_state caller = caller_save();
    for (int level = 0; level < MIN(tuner->candidates.levels, LIVE_CURVE_POINTS); level++) {
        struct regul_speedup speedup = regul_speedup_shown(tuner, level);
        if (speedup.value <= 0)
            continue;
        count -= count && curve[count - 1].cores == tuner->candidates.cores[level];
        curve[count++] =
            (struct live_point){tuner->candidates.cores[level], !speedup.measured, (float)speedup.value};
    }
    caller_restore(caller);
    if (count > 1)
        memcpy(region->curve, curve, sizeof curve);
}

void record_choices_add_call(struct live_region *region, const struct regulator *regulator,
                             const struct record_totals *totals, int64_t began_ns, int64_t ended_ns)
{
    const struct region *tuned = regulator->current.region;
    const struct regul_region_stats *stats = tuned->stats;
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
    region->team = tuned->request;
    region->full_cores = tuned->full_cores;
    if (tuned->intervals && tuned->intervals->observations)
        tuned = tuned->intervals;
    if (region->observations != tuned->observations) {
        region->observations = tuned->observations;
        copy_curve(region, &tuned->tuner);
    }
}
