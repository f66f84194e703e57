#include "daemon/admission.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "daemon/supervisor/cgroup.h"

#define MAX_HELD_WHILE_STARTED 64

/* A job submitted without --memory is assumed to reach its full size within this running time. */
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

int64_t admission_available_bytes(void)
{
    static char cgroup[PATH_MAX];
    static bool looked;
    if (!looked && !cgroup_find_own(cgroup, "memory"))
        cgroup_find_own(cgroup, NULL);
    looked = true;
    int64_t machine = meminfo_bytes("MemAvailable:"), limited = cgroup_free_bytes(cgroup);
    return MIN(machine, limited);
}

/* Other users' stated sizes reserve at most half the memory, or one false --memory could block all jobs. */
bool admission_has_memory(const struct user *user, int64_t job_bytes, int64_t available_bytes)
{
    int64_t own = 0, others = 0;
    for (int i = 0; i < job_table.count; i++) {
        const struct job *job = job_table.items[i];
        int64_t expected = job->memory_bytes;
        if (!expected && job->record.run_ns < GROWING_NS)
            expected = config.job_memory_bytes;
        *(job->user == user ? &own : &others) += MAX(expected - job->record.resident_bytes, 0);
    }
    int64_t usable = MAX(available_bytes - config.memory_reserve_bytes, 0);
    return usable - own - MIN(others, usable / 2) >= job_bytes;
}

bool admission_has_slot(const struct user *user)
{
    int unheld = 0;
    for (int i = 0; i < job_table.count; i++)
        unheld += job_table.items[i]->user == user && !job_table.items[i]->held;
    int most = 2 * config_cores();
    return unheld < most && user->jobs < most + MAX_HELD_WHILE_STARTED && job_table.count < MAX_STARTED_JOBS;
}
