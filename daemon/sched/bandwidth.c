#include "daemon/sched/bandwidth.h"

#include "daemon/sched/config.h"
#include "daemon/sched/programs.h"

#define CACHE_LINE_BYTES 64
#define SUSPECTED_LONG_ENOUGH_NS (500 * REGUL_MS)

/* A verdict expires, because jobs change phase and because the wrong job may have been blamed. */
#define VERDICT_LASTS_NS (30 * REGUL_SECOND)

static void mark_heavy(struct job *job)
{
    job_table.heavy_verdicts += !job->heavy;
    job->heavy = true;
    job->heavy_until_ns = scheduler_now_ns + VERDICT_LASTS_NS;
}

/* A heavy job becomes light again only below half the limit, so that it does not flip back and forth. */
void bandwidth_classify_by_misses(struct job *job)
{
    double bytes_per_second = job->misses_per_second * CACHE_LINE_BYTES;
    if (bytes_per_second > (double)config.heavy_bytes_per_second)
        mark_heavy(job);
    else if (2 * bytes_per_second < (double)config.heavy_bytes_per_second)
        job->heavy = false;
}

static double worst_slowdown(void)
{
    double worst = 0;
    for (int i = 0; i < program_table.count; i++) {
        struct regul_claim claim = programs_checked_claim(program_table.items[i]);
        if (claim.memory_bound)
            worst = MAX(worst, claim.slowdown);
    }
    return worst;
}

/* Blames one job at a time, the largest first, because a job with little memory fits in the caches. */
void bandwidth_classify_by_slowdown(int64_t elapsed_ns)
{
    double slowdown = worst_slowdown();
    bool slowed = slowdown > 1 + config.heavy_slowdown_percent / 100;
    struct job *culprit = NULL;
    for (int i = 0; i < job_table.count; i++) {
        struct job *job = job_table.items[i];
        if (scheduler_now_ns > job->heavy_until_ns)
            job->heavy = false;
        if (!job->running || job->record.counted || job->heavy || slowdown == 0)
            continue;
        job->suspected_ns = slowed ? job->suspected_ns + elapsed_ns : 0;
        if (job->suspected_ns >= SUSPECTED_LONG_ENOUGH_NS &&
            (!culprit || job->record.resident_bytes > culprit->record.resident_bytes))
            culprit = job;
    }
    if (!culprit)
        return;
    mark_heavy(culprit);
    for (int i = 0; i < job_table.count; i++)
        job_table.items[i]->suspected_ns = 0;
}
