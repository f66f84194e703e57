#include "daemon/admission.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/sched/config.h"
#include "daemon/sched/jobs.h"
#include "libregul/sys/cgroup.h"
#include "libregul/sys/proc.h"

#define MAX_HELD_OR_ASLEEP 256

/* A job submitted without --memory is assumed to reach its full size within this running time,
 * unless it sleeps. */
#define GROWING_NS (5 * REGUL_SECOND)

/* Cgroup version 1 shows the lack of a limit as a number just below 2^63. */
#define NO_LIMIT_BYTES (INT64_MAX / 2)

/* Returns the number after key in a file, or 0. Only the first 'length' bytes of folder are used. */
static int64_t number_in(const char *folder, int length, const char *name, const char *key)
{
    char path[PATH_MAX + 16], text[4096];
    snprintf(path, sizeof path, "%.*s/%s", length, folder, name);
    const char *at = regul_read_file(path, text, sizeof text) > 0 ? strstr(text, key) : NULL;
    return at ? strtoll(at + strlen(key), NULL, 10) : 0;
}

static int64_t free_within(const char *folder, int length)
{
    static const struct {
        const char *limit, *usage, *active_cache, *inactive_cache;
    } versions[] = {
        {"memory.max", "memory.current", "\nactive_file ", "\ninactive_file "},
        {"memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_active_file ", "\ntotal_inactive_file "},
    };
    for (size_t i = 0; i < REGUL_COUNT(versions); i++) {
        int64_t limit = number_in(folder, length, versions[i].limit, "");
        if (limit > 0 && limit < NO_LIMIT_BYTES)
            return limit - number_in(folder, length, versions[i].usage, "") +
                   number_in(folder, length, "memory.stat", versions[i].active_cache) +
                   number_in(folder, length, "memory.stat", versions[i].inactive_cache);
    }
    return INT64_MAX;
}

int64_t admission_cgroup_free_bytes(const char *folder)
{
    int64_t least = INT64_MAX;
    for (const char *end = strchr(folder, '\0'); end && end > folder;
         end = memrchr(folder, '/', end - folder)) {
        int64_t bytes = free_within(folder, (int)(end - folder));
        least = MIN(least, bytes);
    }
    return least;
}

int64_t admission_available_bytes(void)
{
    static char cgroup[PATH_MAX];
    static bool looked;
    if (!looked && !regul_cgroup_find_own(cgroup, "memory"))
        regul_cgroup_find_own(cgroup, NULL);
    looked = true;
    int64_t machine = regul_meminfo_bytes("MemAvailable:"), limited = admission_cgroup_free_bytes(cgroup);
    return machine < 0 ? limited : MIN(machine, limited);
}

/* Other users' stated sizes reserve at most half the memory, or one false --memory could block all jobs. */
bool admission_has_memory(const struct user *user, int64_t job_bytes, int64_t available_bytes)
{
    int64_t own = 0, others = 0;
    for (int i = 0; i < job_table.count; i++) {
        const struct job *job = job_table.items[i];
        int64_t expected = job->memory_bytes;
        if (!expected && (job->record.run_ns < GROWING_NS || job->asleep))
            expected = config.job_memory_bytes;
        *(job->user == user ? &own : &others) += MAX(expected - job->record.resident_bytes, 0);
    }
    int64_t usable = MAX(available_bytes - config.memory_reserve_bytes, 0);
    return usable - own - MIN(others, usable / 2) >= job_bytes;
}

bool admission_has_slot(const struct user *user)
{
    int wanting = 0;
    for (int i = 0; i < job_table.count; i++)
        wanting +=
            job_table.items[i]->user == user && !job_table.items[i]->held && !job_table.items[i]->asleep;
    int most = 2 * config_cores();
    return wanting < most && user->jobs < most + MAX_HELD_OR_ASLEEP && job_table.count < MAX_STARTED_JOBS;
}
