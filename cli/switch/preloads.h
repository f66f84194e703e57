/* Finds the lines that preload the library in the configuration of logins, systemd, cron and sshd. It reads
 * the machine's files and the caller's, and changes nothing. */
#pragma once

#include "cli/switch/preload_list.h"

enum preload_target {
    PRELOAD_LOGINS,
    PRELOAD_SERVICES,
    PRELOAD_CRON,
    PRELOAD_SSH,
    PRELOAD_TARGETS,
};

void preloads_find(struct preloads *found, enum preload_target target);
