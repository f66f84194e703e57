#include "ompt_tool/control/statistics.h"

#include "ompt_tool/process/process.h"

/* With fewer trials, a speedup is marked as rough. */
#define SOUND_TRIALS 3

void statistics_add_time(const struct region *region, enum regul_way way, int64_t time_ns, int cores,
                         int freed_cores)
{
    struct regul_region_stats *stats = region->stats;
    stats->time_ns += time_ns;
    stats->way_ns[way] += time_ns;
    stats->core_ns += time_ns * cores;
    stats->freed_ns += time_ns * freed_cores;
}

void statistics_add_interval(const struct region *region, int64_t time_ns, int freed_cores)
{
    region->stats->freed_ns += time_ns * freed_cores;
    region->stats->core_ns -= time_ns * freed_cores;
}

static void copy_speedup(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    const struct regul_speedup_history *history = regul_tuner_main_history(tuner);
    enum regul_estimator source;
    double speedup = regul_tuner_usual_speedup(tuner, tuner->candidates.levels - 1, &source);
    if (speedup <= 0)
        return;
    region->stats->speedup = (float)speedup;
    region->stats->estimator = source;
    region->stats->rough = source == REGUL_ESTIMATOR_PROBE && tuner->candidates.levels > 1 &&
                           (!history || history->trials < SOUND_TRIALS);
}

/* The choice may be newer than the last call, whose way is in the statistics. */
static void copy_choice(const struct region *region)
{
    struct regul_region_stats *stats = region->stats;
    int level = regul_tuner_current_level(&region->tuner);
    stats->cores = region->tuner.candidates.cores[level];
    if (level == region->tuner.candidates.levels - 1)
        stats->way = REGUL_WAY_PARALLEL;
    else if (stats->way == REGUL_WAY_PARALLEL && process.settings.shrink)
        stats->way = REGUL_WAY_SHRINK;
    else if (stats->way == REGUL_WAY_PARALLEL)
        stats->way =
            stats->calls[REGUL_WAY_CARRY] > stats->calls[REGUL_WAY_TURNS] ? REGUL_WAY_CARRY : REGUL_WAY_TURNS;
}

void statistics_update(const struct region *region, bool tuned)
{
    copy_speedup(region);
    if (tuned)
        copy_choice(region);
}

struct regul_link_region statistics_for_daemon(const struct region *region)
{
    const struct regul_region_stats *stats = region->stats;
    struct regul_link_region report = {region->object, stats->offset,  0,
                                       stats->time_ns, stats->speedup, stats->team,
                                       stats->cores,   stats->way,     stats->reason};
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        report.calls += stats->calls[way];
    return report;
}
