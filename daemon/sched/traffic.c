#include "daemon/sched/traffic.h"

#include "daemon/sched/programs.h"

#define CACHE_LINE_BYTES 64
#define BLAME_NS (500 * REGUL_MS)

/* Jobs change phase, and a verdict may have hit the wrong one. */
#define VERDICT_LASTS_NS (30 * REGUL_SECOND)

static void find_heavy(struct job *job)
{
    board.heavy_verdicts += job->traffic != TRAFFIC_HEAVY;
    job->traffic = TRAFFIC_HEAVY;
    job->heavy_until_ns = board.now_ns + VERDICT_LASTS_NS;
}

void traffic_count(struct job *job, int64_t cache_misses, int64_t run_ns)
{
    double bytes_a_second = (double)cache_misses * CACHE_LINE_BYTES * REGUL_SECOND / run_ns;
    if (bytes_a_second > (double)board.config.heavy_bytes_a_second)
        find_heavy(job);
    else if (job->traffic != TRAFFIC_HEAVY || 2 * bytes_a_second < (double)board.config.heavy_bytes_a_second)
        job->traffic = TRAFFIC_QUIET;
}

static double worst_slowdown(void)
{
    double worst = 0;
    for (int i = 0; i < board.program_count; i++) {
        struct regul_claim claim = programs_believed_claim(board.programs[i]);
        if (claim.memory_bound)
            worst = MAX(worst, claim.slowdown);
    }
    return worst;
}

/* A job with little memory fits in the caches, so the largest is blamed first, and only one at a time. */
void traffic_watch(int64_t elapsed_ns)
{
    double slowdown = worst_slowdown();
    bool suffers = slowdown > 1 + board.config.heavy_slowdown_percent / 100;
    struct job *culprit = NULL;
    for (int i = 0; i < board.job_count; i++) {
        struct job *job = board.jobs[i];
        if (job->traffic == TRAFFIC_HEAVY && board.now_ns > job->heavy_until_ns)
            job->traffic = TRAFFIC_UNKNOWN;
        if (!job->running || job->record.counted || job->traffic == TRAFFIC_HEAVY || slowdown == 0)
            continue;
        job->blame_ns = suffers ? job->blame_ns + elapsed_ns : 0;
        if (!suffers)
            job->traffic = TRAFFIC_QUIET;
        if (job->blame_ns >= BLAME_NS &&
            (!culprit || job->record.resident_bytes > culprit->record.resident_bytes))
            culprit = job;
    }
    if (!culprit)
        return;
    find_heavy(culprit);
    for (int i = 0; i < board.job_count; i++)
        board.jobs[i]->blame_ns = 0;
}
