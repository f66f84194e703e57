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
 * It exits after a message if anything is wrong, and after the help for --help. */
void run_options_read(struct run_options *options, int argc, char **argv);
