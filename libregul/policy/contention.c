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

static void find_contention(struct regul_contention *contention, double free_cores)
{
    contention->calm_readings = contention->contended ? contention->calm_readings : 0;
    contention->contended = true;
    contention->free_cores = MAX((int)(free_cores + 0.5), 1);
}

void regul_contention_add_run_queue(struct regul_contention *contention, struct regul_demand demand,
                                    int runnable, bool first, int64_t now_ns)
{
    int before = contention->evidence, least_others = runnable - demand.awake;
    if (too_many(demand, least_others)) {
        if (now_ns >= contention->distrust_until_ns)
            contention->evidence = first ? ENOUGH_EVIDENCE - 1 : MIN(before + 1, MOST_EVIDENCE);
        if (!contention->contended && (first || contention->evidence >= ENOUGH_EVIDENCE))
            find_contention(contention, (double)demand.cpus * demand.wanted / (demand.wanted + least_others));
    } else if (!too_many(demand, runnable - 1) || !contention->contended) {
        contention->evidence = MAX(before - 1, 0);
        contention->contended &= contention->evidence > 0;
    }
    contention->unsure =
        contention->evidence != before && contention->evidence > 0 && contention->evidence < MOST_EVIDENCE;
}

void regul_contention_add_busy_time(struct regul_contention *contention, struct regul_demand demand,
                                    double other_cores, int64_t now_ns)
{
    if (too_many(demand, other_cores)) {
        find_contention(contention, demand.cpus - other_cores);
        contention->evidence = MAX(contention->evidence, ENOUGH_EVIDENCE);
        contention->calm_readings = 0;
        contention->distrust_until_ns = contention->distrust_ns = 0;
    } else if (contention->contended && ++contention->calm_readings >= CALM_READINGS) {
        /* What the glances saw takes no time from this process: it is niced, or the process's own. */
        if (contention->evidence == MOST_EVIDENCE) {
            contention->distrust_ns =
                MIN(MAX(4 * contention->distrust_ns, FIRST_DISTRUST_NS), LAST_DISTRUST_NS);
            contention->distrust_until_ns = now_ns + contention->distrust_ns;
        }
        contention->contended = false;
        contention->evidence = 0;
    }
}
