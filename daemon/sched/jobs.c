#include "daemon/sched/jobs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "daemon/sched/config.h"
#include "daemon/sched/cpumap.h"

#define MIN_SAMPLE_NS (200 * REGUL_MS)
#define MIN_BUSY_CORES 0.1 /* the kernel counts CPU time in hundredths of a second */

struct job_table job_table;

struct job *jobs_attach(int fd, int64_t id, uid_t uid)
{
    struct user *user = users_get(uid);
    struct job *job = user && job_table.count < MAX_STARTED_JOBS ? malloc(sizeof *job) : NULL;
    if (!job || !state_watch(fd, &job->source)) {
        free(job);
        return NULL;
    }
    *job = (struct job){.source = SOURCE_JOB,
                        .fd = fd,
                        .id = id,
                        .user = user,
                        .cpu = -1,
                        .stopped_at_ns = regul_now_ns(),
                        .busy_cores = 1};
    user->jobs++;
    job_table.items[job_table.count++] = job;
    return job;
}

struct job *jobs_find(int64_t id)
{
    for (int i = 0; i < job_table.count; i++)
        if (job_table.items[i]->id == id)
            return job_table.items[i];
    return NULL;
}

static void remove_job(struct job *job)
{
    for (int i = 0; i < job_table.count; i++)
        if (job_table.items[i] == job)
            job_table.items[i] = job_table.items[--job_table.count];
    job->user->jobs--;
    state_close_watched(job->fd);
    free(job);
    job_table.some_ended = true;
    state_wake(MAIN_THREAD);
}

/* A job that waits for a CPU or a disk does not fall asleep. One that polls is runnable now and then, so that
 * wakes it only if it is found so twice in a row. */
static void follow_sleep(struct job *job, int64_t run_ns)
{
    bool works =
        job->busy_cores >= MIN_BUSY_CORES || (job->record.active && (!job->asleep || job->sampled.active));
    job->idle_ns = works ? 0 : job->idle_ns + run_ns;
    bool asleep = job->idle_ns >= config.asleep_after_ns;
    if (asleep && !job->asleep)
        state_wake(MAIN_THREAD); /* another job may now start */
    job->asleep = asleep;
}

static bool store_report(struct job *job, const struct regul_record *record)
{
    job->record = *record;
    job->record.cgroup = "";
    int64_t run_ns = record->run_ns - job->sampled.run_ns, cpu_ns = record->cpu_ns - job->sampled.cpu_ns;
    if (run_ns < MIN_SAMPLE_NS)
        return false;
    job->busy_cores = MIN((double)cpu_ns / run_ns, CPUMAP_MAX);
    job->misses_per_second =
        (double)(record->cache_misses - job->sampled.cache_misses) * REGUL_SECOND / run_ns;
    follow_sleep(job, run_ns);
    job->sampled = job->record;
    return record->counted;
}

bool jobs_read(struct job *job)
{
    char packet[REGUL_PACKET_BYTES];
    struct regul_record record;
    ssize_t size = recv(job->fd, packet, sizeof packet, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        remove_job(job);
    return size > 0 && regul_decode(packet, size, &regul_record_layout, &record) == 0 &&
           store_report(job, &record);
}

/* A job is bound to a cache and node, not to one CPU, so that the kernel can move it off a busy CPU. */
static struct regul_order order_for(const struct job *job, bool run)
{
    struct regul_order order = {.action = job->cancelled ? REGUL_ORDER_END
                                          : run          ? REGUL_ORDER_RUN
                                                         : REGUL_ORDER_STOP};
    if (order.action == REGUL_ORDER_RUN && job->cpu >= 0 && job->busy_cores < 1.5 && !config.dry_run)
        cpumap_neighbours(&host_cpus, job->cpu, &order.cpus);
    if (order.action == REGUL_ORDER_STOP && !job->held && !config.private)
        order.lease_ns = config.max_stop_ns + 2 * REGUL_SECOND;
    return order;
}

void jobs_send_order(struct job *job, bool run)
{
    struct regul_order order = order_for(job, run);
    if (order.action == job->order.action && order.lease_ns == job->order.lease_ns &&
        CPU_EQUAL(&order.cpus, &job->order.cpus))
        return;
    if (regul_send_packet(job->fd, &regul_order_layout, &order) < 0)
        return;
    bool running = order.action != REGUL_ORDER_STOP;
    job_table.stops += job->running && !running;
    job_table.continues += !job->running && running;
    if (job->running && !running)
        job->stopped_at_ns = scheduler_now_ns;
    job->running = running;
    job->order = order;
}

void jobs_request_reports(void)
{
    for (int i = 0; i < job_table.count; i++) {
        struct job *job = job_table.items[i];
        if (job->running || scheduler_now_ns - job->stopped_at_ns < 2 * TICK_NS)
            regul_send_packet(job->fd, &regul_order_layout, &(struct regul_order){REGUL_ORDER_REPORT});
    }
}
