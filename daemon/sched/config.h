/* The [daemon] section of regul.conf. docs/daemon.md explains each key.
 *
 * Only the main thread changes the configuration, so it may read it at any time. The scheduler thread needs
 * the state lock. */
#pragma once

#include <limits.h>

#include "libregul/base/util.h"

#define DEFAULT_ASLEEP_AFTER_NS REGUL_SECOND

enum choice {
    CHOICE_UNSET,
    CHOICE_NO,
    CHOICE_YES,
};

struct config {
    bool system;      /* 'reguld --system', which serves every user */
    bool private;     /* 'reguld --private', which serves one 'regul run --fill' */
    int default_team; /* for a private daemon, the cores of a program that has not claimed any yet */
    /* What the file has under [daemon]. The new keys are those that the first release did not know. */
    bool has_daemon_keys, has_new_keys, names_submit_group;

    int64_t cores; /* 0 for all that the daemon may use */
    bool count_other_load, check_claims, freezer, dry_run;
    double max_slowdown_percent; /* negative for no limit */
    int64_t max_stop_ns, turn_ns, asleep_after_ns;
    double heavy_slowdown_percent;
    int64_t heavy_bytes_per_second;
    int64_t job_memory_bytes, memory_reserve_bytes;
    int64_t max_memory_bytes, max_log_bytes; /* 0 for no cap */
    int64_t queue_bytes_per_user, keep_ns;
    int64_t request_timeout_ns;
    int64_t submit_gid; /* negative if everybody may submit */
    enum choice service_accounts;
    char metrics_file[PATH_MAX];
    int64_t metrics_interval_ns;
};

extern struct config config;

/* Sets fresh to the defaults, overridden by a file. A missing file is an error only if it is required.
 * Returns false with a message in error. */
bool config_read(struct config *fresh, const char *path, bool required, bool system, char *error,
                 size_t size);

/* Warns of each line that can be read, but is probably a mistake. Returns their number. */
int config_review(const char *path);

/* Puts a configuration in force. It takes the state lock. */
void config_set(const struct config *fresh);

/* The number of cores to share out when there is no other load. */
int config_cores(void);
