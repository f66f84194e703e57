/* Parses every command's options with getopt_long, and words the errors alike. Long options must be spelled
 * out, because a later release may add one that makes an abbreviation ambiguous. */
#pragma once

#include <getopt.h>
#include <stdint.h>

/* Like getopt_long, but returns 0 after the last option, and exits after a message if an option is wrong.
 * For the option 'h' it prints help and exits, unless help is NULL. If letters start with ":" or "+:", an
 * option that lacks its value is returned with a NULL optarg, and the caller reports it. */
int options_next(int argc, char **argv, const char *letters, const struct option *options, const char *help);

/* Exits after a message if anything follows the options, even "--". The hint is "" or ends with a space. */
void options_refuse_operands(int argc, char **argv, const char *hint);

/* Reports that the value of --name is invalid, or missing if it is NULL. It exits. */
_Noreturn void options_reject(const char *name, const char *value, const char *expected);

/* These parse optarg as the value of --name, and reject it unless it is in the range. */
int64_t options_whole(const char *name, int min, int max);
int64_t options_duration_ns(const char *name, int64_t min_ns, int64_t max_ns, const char *expected);

/* Flushes standard output. Returns 0, or EXIT_REGUL_FAILED after a message. */
int options_flush_output(void);
