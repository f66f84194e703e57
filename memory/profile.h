/* Builds the memory profile as JSON, in the format that docs/memory.md describes. */
#pragma once

#include <jansson.h>

#include "memory/collector.h"

/* Call it once, when the collector has stopped. */
json_t *profile_make(struct collector *collector, int rank);
