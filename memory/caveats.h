/* Explains what a memory profile could not measure, and why. */
#pragma once

#include <jansson.h>

#include "memory/collector.h"

/* Returns a JSON array of sentences. */
json_t *caveats_list(const struct collector *collector);
