#include "daemon/sched/scheduler.h"

#include <math.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "daemon/sched/jobs.h"
#include "daemon/sched/load.h"
#include "daemon/sched/plan.h"
#include "daemon/sched/programs.h"
#include "daemon/sched/traffic.h"
#include "daemon/supervisor/process.h"

#define IDLE_TICK_NS (2 * REGUL_SECOND)
#define USAGE_MEMORY_NS (600 * REGUL_SECOND)
#define MOST_ACCEPTS_A_TICK 1000

static enum source listener = SOURCE_LISTENER, wake = SOURCE_WAKE, owner = SOURCE_OWNER;
static int accepts;

/* Books the time since the last call, through which the last plan held. */
static void account(void)
{
    int64_t elapsed_ns = regul_now_ns() - board.now_ns;
    board.now_ns += elapsed_ns;
    double job_cores = 0;
    for (int i = 0; i < board.job_count; i++)
        job_cores += board.jobs[i]->running ? board.jobs[i]->busy_cores : 0;
    board.estimated_cpu_ns += (int64_t)(job_cores * elapsed_ns);
    board.lent_ns += board.lent_cores * elapsed_ns;
    board.recovered_ns += (int64_t)(MIN(job_cores, board.lent_cores) * elapsed_ns);
    for (int i = 0; i < board.program_count; i++) {
        struct program *program = board.programs[i];
        program->window.time_ns += elapsed_ns;
        program->window.parallel_ns += program->claim.cores && !program->claim.serial ? elapsed_ns : 0;
        program->window.claimed_ns += MAX(program->claim.cores, program->cores) * elapsed_ns;
    }
    for (int i = 0; i < board.user_count; i++)
        board.users[i]->usage += (double)board.users[i]->cores * elapsed_ns / REGUL_SECOND;
    if (!board.private)
        traffic_watch(elapsed_ns);
}

/* Ranks change once a turn, so that users who tie take turns instead of swapping at every plan. */
static void rank_users(void)
{
    static int64_t ranked_at_ns;
    if (board.now_ns - ranked_at_ns < board.config.turn_ns)
        return;
    double kept = exp((double)(ranked_at_ns - board.now_ns) / USAGE_MEMORY_NS);
    ranked_at_ns = board.now_ns;
    for (int i = board.user_count - 1; i >= 0; i--) {
        struct user *user = board.users[i];
        user->ranked_usage = user->usage *= kept;
        if (!user->programs && !user->jobs && !user->ready && !user->lacks_memory && user->usage < 1) {
            board.users[i] = board.users[--board.user_count];
            free(user);
        }
    }
}

static void tick(int listener_fd)
{
    if (accepts >= MOST_ACCEPTS_A_TICK)
        board_watch(listener_fd, &listener, EPOLLIN);
    accepts = 0;
    int64_t programs_ns = programs_tick();
    if (board.private)
        return;
    load_measure(programs_ns + board.estimated_cpu_ns);
    board.estimated_cpu_ns = 0;
    jobs_tick();
    rank_users();
}

static void handle(enum source *source, int listener_fd)
{
    eventfd_t count;
    switch (*source) {
    case SOURCE_LISTENER:
        accepts = programs_accept(listener_fd) ? accepts + 1 : MOST_ACCEPTS_A_TICK;
        if (accepts >= MOST_ACCEPTS_A_TICK)
            board_watch(listener_fd, NULL, 0);
        break;
    case SOURCE_WAKE:
        eventfd_read(board.scheduler_wake_fd, &count);
        break;
    case SOURCE_OWNER:
        board.quitting = true;
        break;
    case SOURCE_PROGRAM:
        programs_read((struct program *)source);
        break;
    case SOURCE_JOB:
        jobs_read((struct job *)source);
        break;
    }
}

static int64_t tick_length_ns(void)
{
    bool busy = board.program_count || board.job_count || accepts;
    for (int i = 0; i < board.user_count; i++)
        busy = busy || board.users[i]->ready;
    return busy ? TICK_NS : IDLE_TICK_NS;
}

void scheduler_run(int listener_fd, int owner_fd)
{
    board_watch(listener_fd, &listener, EPOLLIN);
    board_watch(board.scheduler_wake_fd, &wake, EPOLLIN);
    if (owner_fd >= 0)
        board_watch(owner_fd, &owner, EPOLLIN);
    int64_t ticked_at_ns = 0;
    board_lock();
    while (!board.quitting) {
        if (board.now_ns - ticked_at_ns >= tick_length_ns()) {
            tick(listener_fd);
            ticked_at_ns = board.now_ns;
        }
        plan_cores();
        int wait_ms = (int)(MAX(ticked_at_ns + tick_length_ns() - board.now_ns, 0) / REGUL_MS) + 1;
        board_unlock();
        process_stay_prompt();
        struct epoll_event events[64];
        int count = epoll_wait(board.epoll_fd, events, REGUL_COUNT(events), wait_ms);
        board_lock();
        account();
        for (int i = 0; i < count; i++)
            handle(events[i].data.ptr, listener_fd);
    }
    board_unlock();
}
