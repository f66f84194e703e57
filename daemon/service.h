/* The daemon's main thread. It starts the scheduler thread, then serves clients, the queue and signals. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#define EXIT_FAILED 125

struct service_options {
    bool system, dry_run;
    char config_file[PATH_MAX]; /* absolute, because the daemon leaves the current folder */
    bool config_required;
};

/* Each of these returns the exit status. */

/* Runs until SIGTERM or SIGINT. */
int service_run(const struct service_options *options);

/* Says whether the configuration is valid. */
int service_check(const struct service_options *options);

/* Rebuilds the queue from a backup, whose path is absolute, or from the damaged queue if that is NULL. */
int service_recover(const struct service_options *options, const char *backup);
