/* The lists "timeline", "spans" and "cpu_list" of a part's profile, as docs/formats.md describes them. */
#pragma once

#include "report/run/part.h"

json_t *part_steps(const struct part *part);
json_t *part_spans(const struct part *part);
json_t *part_cpus(const struct part *part);
