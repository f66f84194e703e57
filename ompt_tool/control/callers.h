/* Notes who called a region first, so that the summary can name a region in a stripped object. Only addresses
 * are noted: 'regul run' looks up the names after the program has ended. */
#pragma once

#include "libregul/store/region_stats.h"

/* Unwinds the calling thread's stack, if anybody will read the statistics. It takes process_lock. */
void callers_note(struct regul_region_stats *entry);

/* The absolute path of the object that the loader knows by this name. Returns NULL if there is no memory, and
 * otherwise the caller frees it. */
char *callers_object_path(const char *name);
