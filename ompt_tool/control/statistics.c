#include "ompt_tool/control/statistics.h"

#include "libregul/policy/speedups.h"
#include "ompt_tool/control/ranks.h"
#include "ompt_tool/process/process.h"

/* With fewer trials, a speedup is marked as rough. */
#define SOUND_TRIALS 3
#define SLOWER 1.04 /* a smaller ratio of times counts as no slower */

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

void statistics_add_confined(const struct region *region, int64_t time_ns, bool borrowed)
{
    region->stats->cores = MIN(region->stats->cores, region->full_cores);
    region->stats->savings.counted_ns += time_ns;
    region->stats->savings.unknown_ns[REGUL_UNKNOWN_RANKS] += time_ns;
    if (borrowed)
        region->stats->reason = REGUL_WHY_RANKS;
}

static void copy_speedup(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    struct regul_speedup speedup = regul_speedup_shown(tuner, regul_top_level(&tuner->candidates));
    if (speedup.value <= 0 || (region->full_cores == 1 && ranks_confine(region)))
        return;
    region->stats->speedup = (float)speedup.value;
    region->stats->predicted = !speedup.measured;
    region->stats->rough =
        speedup.measured && tuner->candidates.levels > 1 && regul_speedup_trials(tuner) < SOUND_TRIALS;
}

/* The choice may be newer than the last call, whose way is in the statistics. */
static void copy_choice(const struct region *region, bool own_fork)
{
    struct regul_region_stats *stats = region->stats;
    int level = regul_tuner_current_level(&region->tuner);
    stats->cores = region->tuner.candidates.cores[level];
    if (ranks_confine(region))
        return;
    if (level == regul_top_level(&region->tuner.candidates))
        stats->way = own_fork ? REGUL_WAY_CARRY : REGUL_WAY_PARALLEL;
    else if (stats->way == REGUL_WAY_PARALLEL && process.settings.shrink)
        stats->way = REGUL_WAY_SHRINK;
    else if (stats->way == REGUL_WAY_PARALLEL)
        stats->way =
            stats->calls[REGUL_WAY_CARRY] > stats->calls[REGUL_WAY_TURNS] ? REGUL_WAY_CARRY : REGUL_WAY_TURNS;
}

void statistics_update(const struct region *region, bool tuned, bool own_fork)
{
    copy_speedup(region);
    if (tuned)
        copy_choice(region, own_fork);
}

void statistics_note_gang(const struct region *region)
{
    region->stats->way = REGUL_WAY_PARALLEL;
    region->stats->cores = region->full_cores;
    region->stats->reason = REGUL_WHY_GANG;
}

static enum regul_reason unfolded_reason(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    int cores = region->full_cores;
    double speedup = regul_speedup_now(tuner, regul_top_level(&tuner->candidates)).value;
    if (speedup > 0 && cores == 1)
        return REGUL_WHY_ONE_CORE;
    if (speedup < 1 || regul_speedup_usual(tuner, regul_top_level(&tuner->candidates)).value <
                           1) /* unknown, or too uncertain to fold */
        return REGUL_WHY_UNDECIDED;
    bool low_gain = (speedup - 1) / (cores - 1) < process.settings.min_gain;
    return tuner->current->terms.held_back && low_gain ? REGUL_WHY_MAX_SLOWDOWN : REGUL_WHY_SCALES;
}

static enum regul_reason folded_reason(const struct regul_workload_class *workload)
{
    const struct regul_candidates *candidates = &workload->candidates;
    int level = workload->controller.level;
    bool at_limit =
        workload->terms.limit > 0 && level == regul_candidates_find(candidates, workload->terms.limit);
    if (at_limit && workload->keeps_to_free_cores)
        return REGUL_WHY_CONTENTION;
    if (regul_curve_is_known(workload->curve) &&
        workload->typical_ns <= SLOWER * regul_workload_call_ns(workload, regul_top_level(candidates)))
        return REGUL_WHY_FASTER;
    if (workload->terms.limit > 0 && !workload->keeps_to_free_cores &&
        !regul_exceeds_limit(&workload->terms, candidates->cores[level]))
        return REGUL_WHY_LIMIT;
    return workload->terms.shares ? REGUL_WHY_LOW_GAIN : REGUL_WHY_FASTER;
}

enum regul_reason statistics_tuned_reason(const struct region *region)
{
    const struct regul_tuner *tuner = &region->tuner;
    if (ranks_confine(region) &&
        tuner->candidates.cores[regul_tuner_current_level(tuner)] == region->full_cores)
        return REGUL_WHY_RANKS;
    enum regul_reason reason = regul_tuner_current_level(tuner) == regul_top_level(&tuner->candidates)
                                   ? unfolded_reason(region)
                                   : folded_reason(tuner->current);
    if (tuner->current && tuner->current->preferred != tuner->current->controller.level)
        return REGUL_WHY_NEIGHBOURS;
    bool by_speed = reason == REGUL_WHY_UNDECIDED || reason == REGUL_WHY_SCALES || reason == REGUL_WHY_FASTER;
    return by_speed && regul_speedup_is_mixed(tuner) ? REGUL_WHY_MIXED : reason;
}

struct regul_link_region statistics_for_daemon(const struct region *region)
{
    const struct regul_region_stats *stats = region->stats;
    struct regul_link_region report = {
        region->object, stats->offset, 0,          stats->time_ns, stats->speedup,
        stats->team,    stats->cores,  stats->way, stats->reason,  stats->predicted};
    for (int way = 0; way < REGUL_WAY_COUNT; way++)
        report.calls += stats->calls[way];
    return report;
}

struct regul_link_usage statistics_usage(const struct region *region)
{
    const struct regul_region_stats *stats = region->stats;
    struct regul_link_usage usage = {.saved_ns = (int64_t)stats->savings.saved_ns,
                                     .freed_ns = stats->freed_ns};
    for (int cause = 0; cause < REGUL_UNKNOWN_COUNT; cause++)
        usage.uncompared_ns += stats->savings.unknown_ns[cause];
    if (stats->reason == REGUL_WHY_PINNED) /* the savings leave out calls whose cores were forced */
        usage.uncompared_ns = stats->time_ns;
    return usage;
}
