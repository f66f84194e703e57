/* The options and the output of the commands that use getopt. */
#ifndef REGUL_CLI_SHARED_OPTIONS_H
#define REGUL_CLI_SHARED_OPTIONS_H

#include <getopt.h>

/* Returns the next option's letter, or 0 when they are over. It answers --help and mistakes itself, and
 * exits. The table needs an entry for "help" with 'h'. */
int options_next(int argc, char **argv, const char *letters, const struct option *options, const char *help);

/* Returns 0, or regul's own failure after a message if the output could not be written. */
int options_flush_output(void);

#endif
