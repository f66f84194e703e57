#include "daemon/sched/load.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/sched/cpumap.h"
#include "daemon/sched/state.h"
#include "libregul/sys/proc.h"

#define SAMPLES 5

struct cpu_times {
    int64_t busy_ns, idle_ns;
};

struct other_load other_load;

static double samples[SAMPLES]; /* in cores, the latest first */
static int64_t sampled_at_ns, excluded_ns;
static bool saturated;

static bool read_times(struct cpu_times *times)
{
    int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const char *cursor = regul_proc_stat_read(fd);
    close(fd);
    if (!cursor)
        return false;
    cpu_set_t ours;
    CPU_ZERO(&ours);
    for (int i = 0; i < host_cpus.count; i++)
        CPU_SET(host_cpus.cpus[i].number, &ours);
    int64_t tick_ns = REGUL_SECOND / sysconf(_SC_CLK_TCK);
    for (struct regul_cpu_ticks line; regul_proc_stat_next(&cursor, &line);)
        if (CPU_ISSET(line.cpu, &ours)) {
            times->busy_ns += (line.user + line.nice + line.system + line.irq + line.softirq) * tick_ns;
            times->idle_ns += (line.idle + line.iowait) * tick_ns;
        }
    return true;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median ignores the short errors that arise when a program or job starts or ends. */
static void update_estimate(void)
{
    double sorted[SAMPLES];
    memcpy(sorted, samples, sizeof sorted);
    qsort(sorted, SAMPLES, sizeof *sorted, by_value);
    other_load.cores = sorted[SAMPLES / 2];
    /* On a saturated machine the other load gets less than it wants, so round up sooner. */
    other_load.whole_cores = (int)(other_load.cores + (saturated ? 0.7 : 0.5));
}

void load_add_sample(int64_t other_ns, int64_t idle_ns, int64_t elapsed_ns)
{
    double sample = (double)MAX(other_ns - excluded_ns, 0) / elapsed_ns;
    excluded_ns = 0;
    for (int64_t i = MIN(MAX(elapsed_ns / TICK_NS, 1), SAMPLES); i > 0; i--) {
        memmove(samples + 1, samples, sizeof samples - sizeof *samples);
        samples[0] = sample;
    }
    /* If half a core or more is idle, believe a drop in the load at once, without waiting for the median. */
    for (int i = 1; i < SAMPLES && 2 * idle_ns > elapsed_ns; i++)
        samples[i] = MIN(samples[i], sample);
    saturated = 10 * idle_ns < elapsed_ns;
    update_estimate();
}

void load_exclude_process(int64_t cpu_ns, int64_t age_ns)
{
    if (age_ns <= 0)
        return;
    double cores = (double)cpu_ns / age_ns;
    int64_t unsampled_ns = MIN(scheduler_now_ns - sampled_at_ns, age_ns);
    excluded_ns += (int64_t)(cores * unsampled_ns);
    for (int i = 0; i < SAMPLES && unsampled_ns + i * TICK_NS < age_ns; i++)
        samples[i] = MAX(samples[i] - cores, 0);
    update_estimate();
}

void load_measure(int64_t managed_ns)
{
    static struct cpu_times before;
    struct cpu_times now = {0};
    if (!read_times(&now))
        return;
    if (sampled_at_ns && scheduler_now_ns > sampled_at_ns)
        load_add_sample(now.busy_ns - before.busy_ns - managed_ns, now.idle_ns - before.idle_ns,
                        scheduler_now_ns - sampled_at_ns);
    before = now;
    sampled_at_ns = scheduler_now_ns;
}
