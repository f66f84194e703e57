/* The [daemon] section of regul.conf. docs/daemon.md explains each key. */
#ifndef REGUL_DAEMON_SCHED_CONFIG_H
#define REGUL_DAEMON_SCHED_CONFIG_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct config {
    int64_t cores; /* 0 for all that the daemon may use */
    bool count_other_load, check_claims, freezer, dry_run;
    double max_slowdown_percent; /* negative for no limit */
    int64_t max_stop_ns, turn_ns;
    double heavy_slowdown_percent;
    int64_t heavy_bytes_a_second;
    int64_t job_memory_bytes, memory_reserve_bytes;
    int64_t queue_bytes_a_user, keep_ns;
    int64_t request_timeout_ns;
    int64_t submit_gid; /* negative if everybody may submit */
    char metrics_file[PATH_MAX];
    int64_t metrics_interval_ns;
};

/* Reads a file over the defaults. A missing one is an error only if it is required. Returns false with a line
 * in error, and then config is unchanged. */
bool config_read(struct config *config, const char *path, bool required, bool system, char *error,
                 size_t size);

#endif
