/* Lists and searches the events that have a name on this machine. Not thread-safe. */
#pragma once

#include <stddef.h>

#include "lab/event.h"

struct lab_entry {
    char *name, *description;
    enum lab_source source;
};

/* Returns the entries, grouped by source. The first call reads them, and they are never freed. */
const struct lab_entry *lab_catalog(size_t *count);

/* Whether the name or the description contains the text, ignoring case. A text with * or ? is a glob pattern
 * that must match the whole name. */
bool lab_entry_matches(const struct lab_entry *entry, const char *text);

/* Tries to open the event with the caller's permissions. */
bool lab_entry_countable(const struct lab_entry *entry, char problem[static LAB_PROBLEM_SIZE]);
