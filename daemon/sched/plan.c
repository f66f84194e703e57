#include "daemon/sched/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/sched/jobs.h"
#include "daemon/sched/policy.h"
#include "daemon/sched/programs.h"
#include "libregul/base/message.h"

#define LEAST_BUSY_CORES 0.02

static struct policy_user users[MAX_USERS];
static struct policy_program programs[MAX_PROGRAMS];
static struct policy_job jobs[MAX_STARTED_JOBS];
static struct policy policy = {.map = &board.map, .users = users, .programs = programs, .jobs = jobs};

static bool competes(const struct job *job)
{
    return !job->held && !job->cancelled;
}

/* Those that compete come first, so a job has the same index on the board and in the policy. */
static int by_urgency(const void *first, const void *second)
{
    const struct job *a = *(struct job *const *)first, *b = *(struct job *const *)second;
    if (competes(a) != competes(b))
        return competes(b) - competes(a);
    if (a->priority != b->priority)
        return b->priority - a->priority;
    if (a->running != b->running)
        return b->running - a->running;
    return (a->id > b->id) - (a->id < b->id);
}

static bool has_waited_too_long(int64_t since_ns)
{
    return !board.private && board.now_ns - since_ns >= board.config.max_stop_ns - TICK_NS;
}

static void describe_jobs(void)
{
    qsort(board.jobs, board.job_count, sizeof(struct job *), by_urgency);
    policy.job_count = 0;
    for (int i = 0; i < board.job_count && competes(board.jobs[i]); i++) {
        struct job *job = board.jobs[i];
        if (!job->running && has_waited_too_long(job->stopped_at_ns))
            job->turn_ends_ns = board.now_ns + board.config.turn_ns;
        job->user->served_at_ns = board.now_ns;
        if (!job->running || !job->awake_at_ns || job->busy_cores >= LEAST_BUSY_CORES)
            job->awake_at_ns = board.now_ns;
        bool dormant = has_waited_too_long(job->awake_at_ns); /* it may be waiting for a queued job */
        jobs[policy.job_count++] =
            (struct policy_job){.user = job->user->index,
                                .width = dormant ? 0 : MAX((int)(job->busy_cores + 0.5), 1),
                                .cpu = job->cpu,
                                .heavy = job->traffic == TRAFFIC_HEAVY,
                                .overdue = board.now_ns < job->turn_ends_ns};
    }
}

static void describe_board(void)
{
    for (int i = 0; i < board.user_count; i++)
        board.users[i]->index = i;
    describe_jobs();
    policy.user_count = board.user_count;
    for (int i = 0; i < board.user_count; i++) {
        struct user *user = board.users[i];
        if (!user->ready)
            user->served_at_ns = board.now_ns;
        users[i] = (struct policy_user){.ready = user->ready,
                                        .usage = user->ranked_usage,
                                        .overdue = has_waited_too_long(user->served_at_ns)};
    }
    policy.program_count = board.program_count;
    for (int i = 0; i < board.program_count; i++) {
        const struct program *program = board.programs[i];
        programs[i] = (struct policy_program){
            .user = program->user->index, .claim = programs_believed_claim(program), .cpus = program->cpus};
    }
}

/* A private daemon has only what its programs would occupy without regul. */
static void count_cores(void)
{
    int full = 0, occupied = 0, cores = board_cores();
    for (int i = 0; i < policy.program_count; i++) {
        full += programs[i].claim.full_cores;
        occupied += programs[i].claim.cores;
    }
    int other = board.config.count_other_load ? board.other_cores : 0;
    board.capacity = MAX(MIN(cores, MAX(board.map.count, cores) - other), 0);
    if (board.private)
        board.capacity = MIN(board.capacity, full);
    board.lent_cores = MAX(MIN(full, board.capacity) - occupied, 0);
    policy.capacity = board.capacity;
}

/* Returns how many run. Stopping comes first, because a program is waiting for its core. */
static int order_jobs(void)
{
    int running = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < board.job_count; i++) {
            struct job *job = board.jobs[i];
            bool planned = i < policy.job_count;
            bool run = planned && (jobs[i].run || board.config.dry_run);
            if (run != pass)
                continue;
            job->cpu = planned ? jobs[i].cpu : job->cpu;
            job->barred = planned && jobs[i].barred;
            jobs_order(job, run);
            running += job->running;
        }
    return running;
}

static void make_offers(int jobs_running)
{
    for (int i = 0; i < board.program_count; i++) {
        struct program *program = board.programs[i];
        program->cores = programs[i].cores;
        program->cpus = programs[i].cpus;
        struct regul_offer offer = {.max_slowdown_percent = -1};
        if (!board.config.dry_run) {
            offer.waiting = programs[i].waiting;
            offer.granted_cores = programs[i].granted_cores;
            offer.max_slowdown_percent = board.config.max_slowdown_percent;
            offer.jobs_running = jobs_running;
            for (int index = 0; index < board.map.count; index++)
                if (CPU_ISSET(index, &program->cpus))
                    CPU_SET(board.map.cpus[index].number, &offer.cpus);
        }
        programs_offer(program, &offer);
    }
}

static void ask_for_starts(void)
{
    for (int i = 0; i < board.user_count; i++) {
        struct user *user = board.users[i];
        int starts = board.config.dry_run ? 0 : users[i].starts;
        if (starts > user->starts)
            board_wake(board.queue_wake_fd);
        user->starts = starts;
        user->cores = users[i].used;
    }
}

static void log_dry_run(void)
{
    static char last[256];
    static int64_t last_ns;
    int starts = 0, stops = 0, limited = 0;
    for (int i = 0; i < policy.user_count; i++)
        starts += users[i].starts;
    for (int i = 0; i < policy.job_count; i++)
        stops += !jobs[i].run;
    for (int i = 0; i < policy.program_count; i++)
        limited += programs[i].granted_cores > 0;
    char line[sizeof last];
    snprintf(line, sizeof line, "cores=%d programs=%d would_limit=%d would_start=%d would_stop=%d",
             policy.capacity, policy.program_count, limited, starts, stops);
    if (strcmp(line, last) == 0 || board.now_ns - last_ns < TICK_NS)
        return;
    regul_message("dry run: %s", line);
    memcpy(last, line, sizeof last);
    last_ns = board.now_ns;
}

void plan_cores(void)
{
    describe_board();
    count_cores();
    policy_decide(&policy);
    make_offers(order_jobs());
    ask_for_starts();
    if (board.config.dry_run)
        log_dry_run();
}
