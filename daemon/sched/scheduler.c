#include "daemon/sched/scheduler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "daemon/sched/bandwidth.h"
#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "daemon/sched/load.h"
#include "daemon/sched/policy.h"
#include "daemon/sched/programs.h"
#include "daemon/supervisor/process.h"
#include "libregul/base/message.h"

#define IDLE_TICK_NS (2 * REGUL_SECOND)
#define MAX_ACCEPTS_PER_TICK 1000

struct core_totals core_totals;

static enum source listener = SOURCE_LISTENER, wake = SOURCE_WAKE, stop = SOURCE_STOP;
static bool quitting;
static int accepts;        /* since the last tick */
static int64_t job_cpu_ns; /* an estimate, since the last tick */

/* The policy's input and output. An entry has the same index here as in its table. */
static struct policy_user users[MAX_USERS];
static struct policy_program programs[MAX_PROGRAMS];
static struct policy_job jobs[MAX_STARTED_JOBS];
static struct policy policy = {.map = &host_cpus, .users = users, .programs = programs, .jobs = jobs};

static bool wants_core(const struct job *job)
{
    return !job->held && !job->cancelled && !job->asleep;
}

/* Held, cancelled and sleeping jobs sort last, because the policy sees only the others. */
static int by_urgency(const void *first, const void *second)
{
    const struct job *a = *(struct job *const *)first, *b = *(struct job *const *)second;
    if (wants_core(a) != wants_core(b))
        return wants_core(b) - wants_core(a);
    if (a->priority != b->priority)
        return b->priority - a->priority;
    if (a->running != b->running)
        return b->running - a->running;
    return (a->id > b->id) - (a->id < b->id);
}

static bool has_waited_too_long(int64_t since_ns)
{
    return !config.private && scheduler_now_ns - since_ns >= config.max_stop_ns - TICK_NS;
}

static void fill_policy_jobs(void)
{
    qsort(job_table.items, job_table.count, sizeof(struct job *), by_urgency);
    policy.job_count = 0;
    for (int i = 0; i < job_table.count && wants_core(job_table.items[i]); i++) {
        struct job *job = job_table.items[i];
        if (!job->running && has_waited_too_long(job->stopped_at_ns))
            job->turn_ends_ns = scheduler_now_ns + config.turn_ns;
        job->user->served_at_ns = scheduler_now_ns;
        jobs[policy.job_count++] = (struct policy_job){.user = job->user->index,
                                                       .width = MAX((int)(job->busy_cores + 0.5), 1),
                                                       .cpu = job->cpu,
                                                       .heavy = job->heavy,
                                                       .overdue = scheduler_now_ns < job->turn_ends_ns};
    }
}

static void fill_policy_input(void)
{
    for (int i = 0; i < user_table.count; i++)
        user_table.items[i]->index = i;
    fill_policy_jobs();
    policy.user_count = user_table.count;
    for (int i = 0; i < user_table.count; i++) {
        struct user *user = user_table.items[i];
        if (!user->ready)
            user->served_at_ns = scheduler_now_ns;
        users[i] = (struct policy_user){.ready = user->ready,
                                        .usage = user->ranked_usage,
                                        .overdue = has_waited_too_long(user->served_at_ns)};
    }
    policy.program_count = program_table.count;
    for (int i = 0; i < program_table.count; i++) {
        const struct program *program = program_table.items[i];
        programs[i] = (struct policy_program){
            .user = program->user->index, .claim = programs_checked_claim(program), .cpus = program->cpus};
    }
}

/* A private daemon shares out only the cores that its programs would occupy without regul. Outside any
 * program's regions, those are a default team's, less what the command keeps busy. */
static int private_capacity(int full_cores)
{
    return full_cores ? full_cores : MAX(config.default_team - MAX(other_load.whole_cores, 1), 0);
}

static void update_capacity(void)
{
    int full = 0, occupied = 0, cores = config_cores();
    for (int i = 0; i < policy.program_count; i++) {
        full += programs[i].claim.full_cores;
        occupied += programs[i].claim.cores;
    }
    int other = config.count_other_load ? other_load.whole_cores : 0;
    core_totals.capacity = MAX(MIN(cores, MAX(host_cpus.count, cores) - other), 0);
    if (config.private)
        core_totals.capacity = MIN(core_totals.capacity, private_capacity(full));
    core_totals.lent_cores = MAX(MIN(full, core_totals.capacity) - occupied, 0);
    policy.capacity = core_totals.capacity;
}

/* Returns how many jobs use a core. The first pass stops jobs, because a program may be waiting for their
 * cores. */
static int send_orders(void)
{
    int running = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i < job_table.count; i++) {
            struct job *job = job_table.items[i];
            bool planned = i < policy.job_count;
            bool run = planned ? jobs[i].run || config.dry_run : !job->held && !job->cancelled;
            if (run != pass)
                continue;
            job->cpu = planned ? jobs[i].cpu : job->cpu;
            job->too_heavy = planned && jobs[i].too_heavy;
            jobs_send_order(job, run);
            running += job->running && !job->asleep;
        }
    return running;
}

static void send_offers(int jobs_running)
{
    for (int i = 0; i < program_table.count; i++) {
        struct program *program = program_table.items[i];
        program->cores = programs[i].cores;
        program->cpus = programs[i].cpus;
        struct regul_offer offer = {.max_slowdown_percent = -1};
        if (!config.dry_run) {
            offer.waiting = programs[i].waiting;
            offer.granted_cores = programs[i].granted_cores;
            offer.max_slowdown_percent = config.max_slowdown_percent;
            offer.jobs_running = jobs_running;
            for (int index = 0; index < host_cpus.count; index++)
                if (CPU_ISSET(index, &program->cpus))
                    CPU_SET(host_cpus.cpus[index].number, &offer.cpus);
        }
        programs_send_offer(program, &offer);
    }
}

static void request_job_starts(void)
{
    for (int i = 0; i < user_table.count; i++) {
        struct user *user = user_table.items[i];
        int starts = config.dry_run ? 0 : users[i].starts;
        if (starts > user->starts)
            state_wake(MAIN_THREAD);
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
    if (strcmp(line, last) == 0 || scheduler_now_ns - last_ns < TICK_NS)
        return;
    regul_message("dry run: %s", line);
    memcpy(last, line, sizeof last);
    last_ns = scheduler_now_ns;
}

static void add_up_cores(void)
{
    core_totals.program_cores = core_totals.job_cores = 0;
    for (int i = 0; i < policy.user_count; i++) {
        core_totals.program_cores += users[i].used - users[i].job_cores;
        core_totals.job_cores += users[i].job_cores;
    }
}

static void reschedule(void)
{
    fill_policy_input();
    update_capacity();
    policy_decide(&policy);
    send_offers(send_orders());
    request_job_starts();
    add_up_cores();
    if (config.dry_run)
        log_dry_run();
}

static int cores_lent_by(const struct program *program)
{
    return program->claim.full_cores - program->claim.cores;
}

/* The cores that jobs have recovered are credited to the programs in proportion to what each lends. */
static void add_to_usage(double elapsed_seconds, double recovered_cores)
{
    int lent = 0;
    for (int i = 0; i < program_table.count; i++)
        lent += cores_lent_by(program_table.items[i]);
    for (int i = 0; i < program_table.count; i++) {
        struct program *program = program_table.items[i];
        program->usage.seconds[REGUL_USAGE_RUN] += elapsed_seconds;
        program->usage.seconds[REGUL_USAGE_RECOVERED] +=
            elapsed_seconds * recovered_cores * cores_lent_by(program) / MAX(lent, 1);
    }
}

/* Advances the clock, and charges the elapsed time according to the last decision. */
static void account_time(void)
{
    int64_t elapsed_ns = regul_now_ns() - scheduler_now_ns;
    scheduler_now_ns += elapsed_ns;
    double job_cores = 0; /* what sleeping jobs use counts as other load */
    for (int i = 0; i < job_table.count; i++)
        if (job_table.items[i]->running && !job_table.items[i]->asleep)
            job_cores += job_table.items[i]->busy_cores;
    job_cpu_ns += (int64_t)(job_cores * elapsed_ns);
    core_totals.lent_ns += core_totals.lent_cores * elapsed_ns;
    double recovered_cores = MIN(job_cores, core_totals.lent_cores);
    core_totals.recovered_ns += (int64_t)(recovered_cores * elapsed_ns);
    add_to_usage((double)elapsed_ns / REGUL_SECOND, recovered_cores);
    for (int i = 0; i < program_table.count; i++) {
        struct program *program = program_table.items[i];
        program->window.time_ns += elapsed_ns;
        program->window.parallel_ns += program->claim.cores && !program->claim.serial ? elapsed_ns : 0;
        program->window.claimed_ns += MAX(program->claim.cores, program->cores) * elapsed_ns;
    }
    for (int i = 0; i < user_table.count; i++)
        user_table.items[i]->usage += (double)user_table.items[i]->cores * elapsed_ns / REGUL_SECOND;
    if (!config.private)
        bandwidth_classify_by_slowdown(elapsed_ns);
}

static void tick(int listener_fd)
{
    if (accepts >= MAX_ACCEPTS_PER_TICK)
        state_watch(listener_fd, &listener);
    accepts = 0;
    load_measure(programs_tick() + job_cpu_ns);
    job_cpu_ns = 0;
    jobs_request_reports();
    if (!config.private)
        users_rank();
}

static void handle_event(enum source *source, int listener_fd)
{
    eventfd_t count;
    switch (*source) {
    case SOURCE_LISTENER:
        accepts = programs_accept(listener_fd) ? accepts + 1 : MAX_ACCEPTS_PER_TICK;
        if (accepts >= MAX_ACCEPTS_PER_TICK)
            state_watch(listener_fd, NULL); /* until the next tick */
        break;
    case SOURCE_WAKE:
        eventfd_read(state_wake_fds[SCHEDULER_THREAD], &count);
        break;
    case SOURCE_STOP:
        quitting = true;
        break;
    case SOURCE_PROGRAM:
        programs_read((struct program *)source);
        break;
    case SOURCE_JOB:
        if (jobs_read((struct job *)source))
            bandwidth_classify_by_misses((struct job *)source);
        break;
    }
}

static int64_t tick_length_ns(void)
{
    bool busy = program_table.count || job_table.count || accepts;
    for (int i = 0; i < user_table.count; i++)
        busy = busy || user_table.items[i]->ready;
    return busy ? TICK_NS : IDLE_TICK_NS;
}

void scheduler_run(int listener_fd, int stop_fd)
{
    state_watch(listener_fd, &listener);
    state_watch(state_wake_fds[SCHEDULER_THREAD], &wake);
    state_watch(stop_fd, &stop);
    int64_t ticked_at_ns = 0;
    state_lock();
    while (!quitting) {
        if (scheduler_now_ns - ticked_at_ns >= tick_length_ns()) {
            tick(listener_fd);
            ticked_at_ns = scheduler_now_ns;
        }
        reschedule();
        int wait_ms = (int)(MAX(ticked_at_ns + tick_length_ns() - scheduler_now_ns, 0) / REGUL_MS) + 1;
        state_unlock();
        process_keep_low_latency();
        struct epoll_event events[64];
        int count = epoll_wait(state_epoll_fd, events, REGUL_COUNT(events), wait_ms);
        state_lock();
        account_time();
        for (int i = 0; i < count; i++)
            handle_event(events[i].data.ptr, listener_fd);
    }
    state_unlock();
}
