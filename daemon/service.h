/* The daemon's main thread. It starts the scheduler thread, then serves clients, the queue and signals. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct service_options {
    bool system, dry_run;
    char config_file[PATH_MAX]; /* absolute, because the daemon leaves the current folder */
    bool config_required;
};

/* Reads the configuration and puts it in force. On an error it prints that and changes nothing. */
bool service_configure(const struct service_options *options);

/* Runs until SIGTERM or SIGINT. Returns the exit status. */
int service_run(const struct service_options *options);
