#include "daemon/sched/jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "daemon/sched/traffic.h"

#define LEAST_SAMPLE_NS (200 * REGUL_MS)

struct job *jobs_attach(int fd, int64_t id, uid_t uid)
{
    struct user *user = board_user(uid);
    struct job *job = user && board.job_count < MAX_STARTED_JOBS ? malloc(sizeof *job) : NULL;
    if (!job || !board_watch(fd, &job->source, EPOLLIN)) {
        free(job);
        return NULL;
    }
    *job = (struct job){.source = SOURCE_JOB,
                        .fd = fd,
                        .id = id,
                        .user = user,
                        .uid = uid,
                        .cpu = -1,
                        .stopped_at_ns = regul_now_ns(),
                        .busy_cores = 1};
    user->jobs++;
    board.jobs[board.job_count++] = job;
    return job;
}

struct job *jobs_find(int64_t id)
{
    for (int i = 0; i < board.job_count; i++)
        if (board.jobs[i]->id == id)
            return board.jobs[i];
    return NULL;
}

static void retire(struct job *job)
{
    for (int i = 0; i < board.job_count; i++)
        if (board.jobs[i] == job)
            board.jobs[i] = board.jobs[--board.job_count];
    job->user->jobs--;
    board_close(job->fd);
    free(job);
    board.jobs_ended = true;
    board_wake(board.queue_wake_fd);
}

static void note_record(struct job *job, const struct regul_record *record)
{
    job->record = *record;
    job->record.cgroup = "";
    int64_t run_ns = record->run_ns - job->sampled.run_ns, cpu_ns = record->cpu_ns - job->sampled.cpu_ns;
    if (run_ns < LEAST_SAMPLE_NS)
        return;
    job->busy_cores = MIN((double)cpu_ns / run_ns, CPUMAP_MAX);
    if (record->counted)
        traffic_count(job, record->cache_misses - job->sampled.cache_misses, run_ns);
    job->sampled = job->record;
}

void jobs_read(struct job *job)
{
    char packet[REGUL_PACKET_BYTES];
    struct regul_record record;
    ssize_t size = recv(job->fd, packet, sizeof packet, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        retire(job);
    else if (size > 0 && regul_decode(packet, size, &regul_record_layout, &record) == 0)
        note_record(job, &record);
}

/* A job is kept to one cache and node rather than one CPU, so the kernel can still dodge other load. */
static struct regul_order order_for(const struct job *job, bool run)
{
    struct regul_order order = {.action = job->cancelled ? REGUL_ORDER_END
                                          : run          ? REGUL_ORDER_RUN
                                                         : REGUL_ORDER_STOP};
    if (order.action == REGUL_ORDER_RUN && job->cpu >= 0 && job->busy_cores < 1.5 && !board.config.dry_run)
        cpumap_neighbours(&board.map, job->cpu, &order.cpus);
    if (order.action == REGUL_ORDER_STOP && !job->held && !board.private)
        order.lease_ns = board.config.max_stop_ns + 2 * REGUL_SECOND;
    return order;
}

void jobs_order(struct job *job, bool run)
{
    struct regul_order order = order_for(job, run);
    if (order.action == job->order.action && order.lease_ns == job->order.lease_ns &&
        CPU_EQUAL(&order.cpus, &job->order.cpus))
        return;
    if (regul_send_packet(job->fd, &regul_order_layout, &order) < 0)
        return;
    bool running = order.action != REGUL_ORDER_STOP;
    board.stops += job->running && !running;
    board.continues += !job->running && running;
    if (job->running && !running)
        job->stopped_at_ns = board.now_ns;
    job->running = running;
    job->order = order;
}

void jobs_tick(void)
{
    for (int i = 0; i < board.job_count; i++) {
        struct job *job = board.jobs[i];
        if (job->running || board.now_ns - job->stopped_at_ns < 2 * TICK_NS)
            regul_send_packet(job->fd, &regul_order_layout, &(struct regul_order){REGUL_ORDER_REPORT});
    }
}
