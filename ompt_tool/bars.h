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

#endif
