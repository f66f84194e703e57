/* The command line of 'regul record'. */
#ifndef REGUL_CLI_RECORD_OPTIONS_H
#define REGUL_CLI_RECORD_OPTIONS_H

#include "lab/meter.h"

#define RECORD_MAX_EVENTS LAB_MAX_MEMBERS

struct record_options {
    struct lab_target target;
    char **words; /* the command and its arguments, or NULL */
    int64_t interval_ns;
    int64_t duration_ns; /* 0 for no limit */
    const char *out;
    int event_count;
    struct lab_event events[RECORD_MAX_EVENTS];
};

/* Returns false after a message. It exits for --help and for an unknown option. */
bool record_options_read(struct record_options *options, int argc, char **argv);

#endif
