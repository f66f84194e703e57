/* Makes a run directory, or joins the one that another rank of the same launch has made. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "libregul/config/filter.h"
#include "libregul/config/settings.h"

#define REGUL_RUN_VERSION 1

/* Claims the caller's rank in the directory that REGUL_OUT names, and replaces that variable with
 * REGUL_RUN. It changes nothing in a directory that holds anything else. Returns a descriptor, which marks
 * the rank as running while it is open, or -errno with a message in error. */
int regul_run_claim(char *error, size_t size);

/* Loads the run's copy of the filter file. Without one the filter has no rules. */
void regul_run_filter(const char *folder, struct regul_filter *filter);

/* Writes a path. Returns false, with errno set, if it is too long. */
bool regul_run_path(char path[static PATH_MAX], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Counts a folder's entries whose names do not begin with the given prefix, or returns -errno. */
int regul_count_entries(const char *folder, const char *ignored);
