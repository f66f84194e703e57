#include "daemon/job_status.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/dispatch.h"
#include "daemon/queue/store.h"
#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "daemon/sched/scheduler.h"

#define HELD "waits for 'regul release'"

static char reason[384];

static const char *why_no_core(void)
{
    static const char *const holders[] = {"",
                                          "programs",
                                          "jobs",
                                          "programs and jobs",
                                          "other load",
                                          "programs and other load",
                                          "jobs and other load",
                                          "programs, jobs and other load"};
    int which = (core_totals.program_cores > 0) + 2 * (core_totals.job_cores > 0) +
                4 * (core_totals.capacity < config_cores());
    snprintf(reason, sizeof reason, "waits for a core%s%s", which ? "; they are in use by " : "",
             holders[which]);
    return reason;
}

static void complete_started(struct regul_job *job)
{
    const struct job *live = jobs_find(job->id);
    if (!live)
        return;
    job->running = live->running;
    job->held = live->held;
    job->heavy = live->heavy;
    job->run_ns = live->record.run_ns;
    job->cpu_ns = live->record.cpu_ns;
    job->note = live->cancelled ? "being cancelled" : live->too_heavy ? "too heavy on memory" : "";
    if (*job->note)
        job->reason = job->note;
    else if (live->running)
        job->reason = live->asleep ? "asleep, so it needs no core" : "";
    else
        job->reason = live->held ? HELD : why_no_core();
}

static enum user_obstacle obstacle_of(int64_t uid)
{
    for (int i = 0; i < user_table.count; i++)
        if (user_table.items[i]->uid == uid)
            return user_table.items[i]->obstacle;
    return OBSTACLE_NONE;
}

static const char *why_queued(struct regul_job *job)
{
    if (store_is_drained(job->uid))
        return "waits for 'regul drain --resume'";
    if (config.dry_run)
        return "the daemon is in a dry run";
    if (dispatch_problem())
        return dispatch_problem();
    state_lock();
    enum user_obstacle obstacle = obstacle_of(job->uid);
    const char *no_core = why_no_core();
    state_unlock();
    if (obstacle == OBSTACLE_MEMORY)
        return job->note = "waits for memory";
    return obstacle == OBSTACLE_STARTED_JOBS ? "waits for one of your started jobs to end" : no_core;
}

void job_status_complete(struct regul_job *job)
{
    if (job->state == REGUL_JOB_STARTED) {
        state_lock();
        complete_started(job);
        state_unlock();
    } else if (job->state < REGUL_JOB_STARTED && job->held) {
        job->reason = HELD;
    } else if (job->state == REGUL_JOB_QUEUED) {
        job->reason = why_queued(job);
    } else if (job->state == REGUL_JOB_WAITING) {
        snprintf(reason, sizeof reason, "waits for job %" PRId64, store_first_needed(job->id));
        job->reason = reason;
    }
}
