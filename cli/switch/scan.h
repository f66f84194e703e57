/* Reads configuration files line by line for preloads.c, and follows what they assign to LD_PRELOAD and
 * REGUL_STARTED_BY. Each format supplies a function that reads one line. */
#pragma once

#include <stdio.h>

#include "cli/switch/preload_list.h"

/* The state of one environment, which several files may build up. Set the first two fields and zero the rest.
 */
struct scan {
    struct preloads *found;
    enum login_scope scope;
    const char *file;
    int line;
    int depth;            /* of files that include each other */
    int current;          /* 1 + the index of the preload that LD_PRELOAD now holds, or 0 */
    bool obeys_switch;    /* LOGIN_STARTED_BY is now set */
    bool conditional;     /* copied to each preload that is found */
    const char *obstacle; /* likewise; a preload with an obstacle assigns nothing */
};

/* Gets each line that is not blank or a comment, without the white space around it. */
typedef void scan_reader(struct scan *scan, char *line);

void scan_stream(struct scan *scan, FILE *in, const char *name, scan_reader *reader);

/* Skips anything but a regular file. */
void scan_file(struct scan *scan, const char *path, scan_reader *reader);

/* Calls visit for each path that matches, in order. Wildcards in the folder have no effect. */
void scan_matches(struct scan *scan, const char *folder, const char *pattern,
                  void (*visit)(struct scan *scan, const char *path));

/* Records a preload at the current line. */
struct preload *scan_add(struct scan *scan, const char *library);

/* Applies an unquoted NAME=VALUE. */
void scan_assign(struct scan *scan, const char *assignment);
