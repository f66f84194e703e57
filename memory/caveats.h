/* Explains what a memory profile could not measure, and why. */
#ifndef REGUL_MEMORY_CAVEATS_H
#define REGUL_MEMORY_CAVEATS_H

#include <jansson.h>

#include "memory/collector.h"

/* Returns a JSON array of sentences. */
json_t *caveats_list(const struct collector *collector);

#endif
