/* The [daemon] section of regul.conf. docs/daemon.md explains each key.
 *
 * Only the main thread changes the configuration, so it may read it at any time. The scheduler thread needs
 * the state lock. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct config {
    bool system;  /* 'reguld --system', which serves every user */
    bool private; /* 'reguld --private', which serves one 'regul run --fill' */

    int64_t cores; /* 0 for all that the daemon may use */
    bool count_other_load, check_claims, freezer, dry_run;
    double max_slowdown_percent; /* negative for no limit */
    int64_t max_stop_ns, turn_ns;
    double heavy_slowdown_percent;
    int64_t heavy_bytes_per_second;
    int64_t job_memory_bytes, memory_reserve_bytes;
    int64_t queue_bytes_per_user, keep_ns;
    int64_t request_timeout_ns;
    int64_t submit_gid; /* negative if everybody may submit */
    char metrics_file[PATH_MAX];
    int64_t metrics_interval_ns;
};

extern struct config config;

/* Sets fresh to the defaults, overridden by a file. A missing file is an error only if it is required.
 * Returns false with a message in error. */
bool config_read(struct config *fresh, const char *path, bool required, bool system, char *error,
                 size_t size);

/* Puts a configuration in force. It takes the state lock. */
void config_set(const struct config *fresh);

/* The number of cores to share out when there is no other load. */
int config_cores(void);
