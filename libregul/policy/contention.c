#include "libregul/policy/contention.h"

#include "libregul/policy/parameters.h"

#define ENOUGH_EVIDENCE 3
#define MAX_EVIDENCE 5
/* The kernel counts in hundredths of a second, so one reading is too rough to end contention. */
#define CLEAR_READINGS 2

/* A large machine nearly always has a few threads that are runnable for a moment, but they take next to no
 * time. One busy thread among the team's takes half a core. */
#define RUNNABLE_PER_CPU 0.02
#define BUSY_PER_CPU 0.001

static bool is_oversubscribed(struct regul_demand demand, double others, double usual_per_cpu)
{
    return others + demand.wanted - demand.cpus > 0.45 + usual_per_cpu * demand.cpus;
}

static void set_contended(struct regul_contention *contention, double free_cores)
{
    contention->clear_readings = contention->contended ? contention->clear_readings : 0;
    contention->contended = true;
    contention->free_cores = MAX((int)(free_cores + 0.5), 1);
}

void regul_contention_add_run_queue(struct regul_contention *contention, struct regul_demand demand,
                                    int runnable, bool first, int64_t now_ns)
{
    int before = contention->evidence, least_others = runnable - demand.awake;
    if (is_oversubscribed(demand, least_others, RUNNABLE_PER_CPU)) {
        if (!regul_backoff_waits(&contention->ignore, now_ns))
            contention->evidence = first ? ENOUGH_EVIDENCE - 1 : MIN(before + 1, MAX_EVIDENCE);
        if (!contention->contended && (first || contention->evidence >= ENOUGH_EVIDENCE))
            set_contended(contention, (double)demand.cpus * demand.wanted / (demand.wanted + least_others));
    } else if (!is_oversubscribed(demand, runnable - 1, BUSY_PER_CPU) || !contention->contended) {
        contention->evidence = MAX(before - 1, 0);
        contention->contended &= contention->evidence > 0;
    }
    contention->unsure =
        contention->evidence != before && contention->evidence > 0 && contention->evidence < MAX_EVIDENCE;
}

void regul_contention_add_busy_time(struct regul_contention *contention, struct regul_demand demand,
                                    double other_cores, int64_t now_ns)
{
    if (is_oversubscribed(demand, other_cores, BUSY_PER_CPU)) {
        set_contended(contention, demand.cpus - other_cores);
        contention->evidence = MAX(contention->evidence, ENOUGH_EVIDENCE);
        contention->clear_readings = 0;
        contention->ignore = (struct regul_backoff){0};
    } else if (contention->contended && ++contention->clear_readings >= CLEAR_READINGS) {
        /* The runnable threads take no time from this process: they are niced, or are its own. */
        if (contention->evidence == MAX_EVIDENCE)
            regul_backoff_extend(&contention->ignore, regul_parameters.failure, now_ns);
        contention->contended = false;
        contention->evidence = 0;
    }
}
