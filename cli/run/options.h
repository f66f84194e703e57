/* The command line of 'regul run'. */
#pragma once

#include <stdbool.h>

#include "cli/run/fill.h"
#include "libregul/config/settings.h"

struct run_options {
    struct regul_settings settings; /* the same that the library will load in the program */
    char *fill[FILL_MAX_JOBS];
    int fill_count;
    enum fill_end fill_end;
    char **words; /* the program and its arguments */
    bool json;    /* print the summary as JSON */
};

/* Checks the options, the variables and the configuration, and sets each option's variable for the library.
 * Returns false after a message. It exits for --help and for an unknown option. */
bool run_options_read(struct run_options *options, int argc, char **argv);
