#include "report/run/estimate.h"

#include "libregul/base/util.h"

/* Adds what a team of that size would have saved. If trials cover half of the region's time, and its calls
 * are alike, their ratio is applied to all of it. Otherwise the untried time is assumed to scale perfectly,
 * so that fewer threads are never advised on a guess. */
static void add_threads(struct regul_estimate *estimate, const struct regul_region_stats *entry, int threads)
{
    const struct regul_savings_stats *savings = &entry->savings;
    double default_ns = (double)entry->time_ns + savings->saved_ns, tried_ns = 0, ratio = 1;
    for (int i = 0; i < REGUL_STATS_FIXED; i++)
        if (savings->fixed_cores[i] == threads && savings->fixed[i].unfolded_ns > 0) {
            tried_ns = savings->fixed[i].unfolded_ns;
            ratio = savings->fixed[i].folded_ns / tried_ns;
            estimate->threads[threads].tried = true;
        }
    if (tried_ns >= default_ns / 2 && entry->reason != REGUL_WHY_MIXED)
        tried_ns = default_ns;
    double worst_ratio = MAX((double)entry->full_cores / threads, 1);
    estimate->threads[threads].saved_ns +=
        tried_ns * (1 - ratio) + (default_ns - tried_ns) * (1 - worst_ratio);
}

/* The tuner's times include regul's own work between calls, and count each timed call for the untimed ones
 * before it. Where they add up to more than the region took, they only divide its time among the causes. */
static void add_unknown(struct regul_estimate *estimate, const struct regul_region_stats *entry)
{
    const struct regul_savings_stats *savings = &entry->savings;
    int64_t sum_ns = 0;
    for (int cause = 0; cause < REGUL_UNKNOWN_COUNT; cause++)
        sum_ns += savings->unknown_ns[cause];
    double factor = sum_ns > entry->time_ns ? (double)entry->time_ns / (double)sum_ns : 1;
    for (int cause = 0; cause < REGUL_UNKNOWN_COUNT; cause++)
        estimate->unknown_ns[cause] += (int64_t)((double)savings->unknown_ns[cause] * factor);

    /* The savings omit calls whose cores were forced, and the last calls before the process ended. */
    int64_t rest_ns = -savings->counted_ns;
    if (entry->way != REGUL_WAY_PARALLEL && !savings->intervals)
        rest_ns += entry->time_ns - entry->way_ns[REGUL_WAY_PARALLEL];
    else
        rest_ns +=
            entry->way_ns[REGUL_WAY_TURNS] + entry->way_ns[REGUL_WAY_CARRY] + entry->way_ns[REGUL_WAY_SHRINK];
    estimate->unknown_ns[entry->reason == REGUL_WHY_PINNED  ? REGUL_UNKNOWN_FORCED
                         : entry->reason == REGUL_WHY_LIMIT ? REGUL_UNKNOWN_LIMIT
                                                            : REGUL_UNKNOWN_UNTRIED] +=
        MAX(MIN(rest_ns, entry->time_ns - sum_ns), 0);
}

void regul_estimate_add(struct regul_estimate *estimate, const struct regul_region_stats *entry)
{
    estimate->saved_ns += entry->savings.saved_ns;
    estimate->predicted |= entry->savings.predicted;
    add_unknown(estimate, entry);
    int team = entry->reason == REGUL_WHY_ONE_THREAD ? 1 : MIN(entry->team, REGUL_MAX_CORES);
    for (int threads = 1; threads < team; threads++)
        add_threads(estimate, entry, threads);
}

int regul_estimate_best_threads(const struct regul_estimate *estimate, double least_ns)
{
    int best = 0;
    for (int threads = 1; threads <= REGUL_MAX_CORES; threads++)
        if (estimate->threads[threads].tried && estimate->threads[threads].saved_ns > least_ns) {
            least_ns = estimate->threads[threads].saved_ns;
            best = threads;
        }
    return best;
}
