/* The command line of 'regul record'. */
#ifndef REGUL_CLI_RECORD_RECORD_OPTIONS_H
#define REGUL_CLI_RECORD_RECORD_OPTIONS_H

#include "lab/meter.h"

#define RECORD_MAX_EVENTS LAB_MAX_MEMBERS

struct record_options {
    struct lab_target target;
    char **words; /* of the command */
    int64_t interval_ns;
    int64_t duration_ns; /* or 0 */
    const char *out;
    int event_count;
    struct lab_event events[RECORD_MAX_EVENTS];
};

/* Returns false after a message. It answers --help itself, and exits. */
bool record_options_read(struct record_options *options, int argc, char **argv);

#endif
