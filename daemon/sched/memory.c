#include "daemon/sched/memory.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/sched/state.h"
#include "daemon/supervisor/cgroup.h"

/* A job that named no size is taken to have reached its own by then. */
#define GROWING_NS (5 * REGUL_SECOND)

static int64_t meminfo_bytes(const char *key)
{
    char text[512];
    const char *at = regul_read_file("/proc/meminfo", text, sizeof text) > 0 ? strstr(text, key) : NULL;
    return at ? 1024 * strtoll(at + strlen(key), NULL, 10) : INT64_MAX / 4;
}

int64_t memory_total_bytes(void)
{
    return meminfo_bytes("MemTotal:");
}

int64_t memory_available_bytes(void)
{
    static char cgroup[PATH_MAX];
    static bool looked;
    if (!looked && !cgroup_find_own(cgroup, "memory"))
        cgroup_find_own(cgroup, NULL);
    looked = true;
    int64_t machine = meminfo_bytes("MemAvailable:"), limited = cgroup_free_bytes(cgroup);
    return MIN(machine, limited);
}

/* Sizes that other users merely state can keep back only half, or they could shut everybody out. */
int64_t memory_free_for(uid_t uid, int64_t available_bytes)
{
    int64_t own = 0, others = 0;
    for (int i = 0; i < board.job_count; i++) {
        const struct job *job = board.jobs[i];
        int64_t expected = job->memory_bytes;
        if (!expected && job->record.run_ns < GROWING_NS)
            expected = board.config.job_memory_bytes;
        *(job->uid == uid ? &own : &others) += MAX(expected - job->record.resident_bytes, 0);
    }
    int64_t usable = MAX(available_bytes - board.config.memory_reserve_bytes, 0);
    return usable - own - MIN(others, usable / 2);
}
