/* Describes the lines of configuration files that preload the library. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "cli/switch/login.h"

struct preload {
    enum login_scope scope; /* whose file it is */
    char file[PATH_MAX];
    int line;
    char library[PATH_MAX]; /* empty if the line sources a login.sh that is gone */
    bool conditional;       /* it does nothing if the library is gone */
    bool obeys_switch;      /* LOGIN_STARTED_BY is set with it */
    const char *obstacle;   /* why it misses some or all of the target, as a clause, or NULL */
};

struct preloads {
    struct preload *at; /* the machine's come first; the caller frees it */
    int count;
    int pam_line;              /* of the rule in cron's PAM file that reads PLACE_CRON_VARIABLES, or 0 */
    char unreadable[PATH_MAX]; /* a file that may hold more, or empty */
};
