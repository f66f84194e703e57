/* What a memory profile lacks, and why. */
#ifndef REGUL_MEMORY_GAPS_H
#define REGUL_MEMORY_GAPS_H

#include <jansson.h>

#include "memory/collector.h"

/* A list of sentences. */
json_t *gaps_list(const struct collector *collector);

#endif
