/* Every event that has a name on this machine, whether it can be counted or not. */
#ifndef REGUL_LAB_CATALOG_H
#define REGUL_LAB_CATALOG_H

#include <stddef.h>

#include "lab/event.h"

#define LAB_NEAREST_SIZE 400

enum lab_source {
    LAB_FROM_SOFTWARE,
    LAB_FROM_CLOCK,
    LAB_FROM_GENERIC,
    LAB_FROM_PRESET,
    LAB_FROM_NATIVE,
};

struct lab_entry {
    char *name, *description;
    enum lab_source source;
};

/* Returns the entries, grouped by source. They are read at the first call, and last as long as the process.
 */
const struct lab_entry *lab_catalog(size_t *count);

/* Whether the name or the description holds the text, in any letter case. A text with * or ? is a shell's
 * pattern for the whole name. */
bool lab_entry_matches(const struct lab_entry *entry, const char *text);

/* Whether the caller can count the event here. */
bool lab_entry_countable(const struct lab_entry *entry, char problem[static LAB_PROBLEM_SIZE]);

/* Writes the three names that are most like the given one, as "a, b and c". */
void lab_catalog_nearest(const char *name, char text[static LAB_NEAREST_SIZE]);

#endif
