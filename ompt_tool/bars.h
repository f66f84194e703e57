/* Decides from the loaded objects' imports what regul must not do. Whatever it does not know bars carry. */
#ifndef REGUL_BARS_H
#define REGUL_BARS_H

#include <stdbool.h>
#include <stddef.h>

#include "ompt_tool/elf_object.h"

struct bars {
    char carry[160]; /* why no region may be carried, or "" */
    char turns[160]; /* why no thread may be pinned, or "" */
};

void bars_survey(struct bars *bars);

/* Bars carry from the next call on, for what a share was seen to do. The reason must last. */
void bars_forbid_carry(const char *reason);

/* Whether a symbol is an OpenMP runtime's, be it known to regul or not. */
bool bars_names_entry_point(const char *name);

#endif
