#include "libregul/policy/contention.h"

#include "libregul/base/util.h"

#define ENOUGH_EVIDENCE 3
#define MOST_EVIDENCE 5
/* The kernel counts in hundredths of a second, so a reading is rough, and one calm one proves little. */
#define CALM_READINGS 2
#define FIRST_DISTRUST_NS (REGUL_SECOND / 4)
#define LAST_DISTRUST_NS (16 * REGUL_SECOND)

static bool too_many(struct regul_demand demand, double others)
{
    return others + demand.wanted - demand.cpus > 0.45 + 0.02 * demand.cpus;
}

static void find_crowd(struct regul_crowd *crowd, double free_cores)
{
    crowd->calm_readings = crowd->crowded ? crowd->calm_readings : 0;
    crowd->crowded = true;
    crowd->free_cores = MAX((int)(free_cores + 0.5), 1);
}

void regul_crowd_glance(struct regul_crowd *crowd, struct regul_demand demand, int runnable, bool first,
                        int64_t now_ns)
{
    int before = crowd->evidence, least_others = runnable - demand.awake;
    if (too_many(demand, least_others)) {
        if (now_ns >= crowd->distrust_until_ns)
            crowd->evidence = first ? ENOUGH_EVIDENCE - 1 : MIN(before + 1, MOST_EVIDENCE);
        if (!crowd->crowded && (first || crowd->evidence >= ENOUGH_EVIDENCE))
            find_crowd(crowd, (double)demand.cpus * demand.wanted / (demand.wanted + least_others));
    } else if (!too_many(demand, runnable - 1) || !crowd->crowded) {
        crowd->evidence = MAX(before - 1, 0);
        crowd->crowded &= crowd->evidence > 0;
    }
    crowd->unsure = crowd->evidence != before && crowd->evidence > 0 && crowd->evidence < MOST_EVIDENCE;
}

void regul_crowd_reading(struct regul_crowd *crowd, struct regul_demand demand, double other_cores,
                         int64_t now_ns)
{
    if (too_many(demand, other_cores)) {
        find_crowd(crowd, demand.cpus - other_cores);
        crowd->evidence = MAX(crowd->evidence, ENOUGH_EVIDENCE);
        crowd->calm_readings = 0;
        crowd->distrust_until_ns = crowd->distrust_ns = 0;
    } else if (crowd->crowded && ++crowd->calm_readings >= CALM_READINGS) {
        /* What the glances saw takes no time from this process: it is niced, or the process's own. */
        if (crowd->evidence == MOST_EVIDENCE) {
            crowd->distrust_ns = MIN(MAX(4 * crowd->distrust_ns, FIRST_DISTRUST_NS), LAST_DISTRUST_NS);
            crowd->distrust_until_ns = now_ns + crowd->distrust_ns;
        }
        crowd->crowded = false;
        crowd->evidence = 0;
    }
}
