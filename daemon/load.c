#include "daemon/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/board.h"

#define SAMPLES 5

struct cpu_times {
    int64_t busy_ns, idle_ns;
};

static bool read_times(struct cpu_times *times)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        COLUMNS
    };
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return false;
    cpu_set_t ours;
    CPU_ZERO(&ours);
    for (int i = 0; i < board.map.count; i++)
        CPU_SET(board.map.cpus[i].number, &ours);
    int64_t tick_ns = REGUL_SECOND / sysconf(_SC_CLK_TCK);
    char line[512];
    while (fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        char *at = line + 3;
        long number = *at == ' ' ? CPUMAP_MAX : strtol(at, &at, 10);
        if (number >= CPUMAP_MAX || !CPU_ISSET(number, &ours))
            continue;
        for (int column = USER; column < COLUMNS; column++)
            *(column == IDLE || column == IOWAIT ? &times->idle_ns : &times->busy_ns) +=
                strtoll(at, &at, 10) * tick_ns;
    }
    fclose(file);
    return true;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median passes over the moments in which a program or job starts or ends. */
static double median_with(double sample, int64_t elapsed_ns)
{
    static double samples[SAMPLES];
    static int next;
    for (int64_t i = MIN(MAX(elapsed_ns / TICK_NS, 1), SAMPLES); i > 0; i--) {
        samples[next] = sample;
        next = (next + 1) % SAMPLES;
    }
    double sorted[SAMPLES];
    memcpy(sorted, samples, sizeof sorted);
    qsort(sorted, SAMPLES, sizeof *sorted, by_value);
    return sorted[SAMPLES / 2];
}

void load_measure(int64_t managed_ns)
{
    static struct cpu_times before;
    static int64_t before_ns;
    struct cpu_times now = {0};
    if (!read_times(&now))
        return;
    int64_t elapsed_ns = board.now_ns - before_ns;
    if (before_ns && elapsed_ns > 0) {
        double sample = (double)MAX(now.busy_ns - before.busy_ns - managed_ns, 0) / elapsed_ns;
        board.other_load = median_with(sample, elapsed_ns);
        /* On a full machine the other load gets less than it wants. */
        bool full = 10 * (now.idle_ns - before.idle_ns) < elapsed_ns;
        board.other_cores = (int)(board.other_load + (full ? 0.7 : 0.5));
    }
    before = now;
    before_ns = board.now_ns;
}
