#include "daemon/supervisor/caps.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/supervisor/tree.h"
#include "libregul/base/util.h"
#include "libregul/config/quantity.h"

#define FASTEST_GROWTH_BYTES_PER_NS 2 /* about what one core can fault in, or write to the page cache */
#define MIN_INTERVAL_NS (20 * REGUL_MS)
#define MAX_INTERVAL_NS (500 * REGUL_MS)
#define COSTLY_CHECK_FACTOR 20 /* so that checks take at most this part of a core */

static int64_t log_room(const struct regul_job_start *launch)
{
    struct stat log;
    return launch->max_log_bytes && fstat(STDOUT_FILENO, &log) == 0 ? launch->max_log_bytes - log.st_size
                                                                    : INT64_MAX;
}

/* The resident sizes count a shared page once for each process, but they are far cheaper to read. */
static int64_t memory_room(const struct regul_job_start *launch)
{
    if (!launch->max_memory_bytes)
        return INT64_MAX;
    int64_t bytes = tree_measure().resident_bytes;
    return launch->max_memory_bytes - (bytes > launch->max_memory_bytes ? tree_proportional_bytes() : bytes);
}

int64_t caps_check(const struct regul_job_start *launch, struct regul_record *record)
{
    int64_t began_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t log_bytes = log_room(launch), memory_bytes = memory_room(launch);
    record->over_log |= log_bytes < 0;
    record->over_memory |= memory_bytes < 0;
    int64_t cost_ns = regul_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    int64_t soonest_ns = MIN(log_bytes, memory_bytes) / FASTEST_GROWTH_BYTES_PER_NS;
    return MIN(MAX(MAX(soonest_ns, MIN_INTERVAL_NS), COSTLY_CHECK_FACTOR * cost_ns), MAX_INTERVAL_NS);
}

void caps_finish(const struct regul_job_start *launch, struct regul_record *record)
{
    struct rusage reaped = {0};
    getrusage(RUSAGE_CHILDREN, &reaped);
    record->over_memory |=
        launch->max_memory_bytes && reaped.ru_maxrss * INT64_C(1024) > launch->max_memory_bytes;
    record->over_log |= log_room(launch) < 0;
    if (record->over_log && ftruncate(STDOUT_FILENO, launch->max_log_bytes) == 0)
        dprintf(STDOUT_FILENO, "\nregul: the job passed its max-log of %s, and the log was cut there.\n",
                regul_size_text(launch->max_log_bytes).text);
    if (record->over_memory)
        dprintf(STDOUT_FILENO, "regul: the job passed its max-memory of %s.\n",
                regul_size_text(launch->max_memory_bytes).text);
}
