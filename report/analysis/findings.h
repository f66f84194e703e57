/* Where a run loses its cores, why, and what to change. */
#pragma once

#include "report/analysis/analysis.h"

/* Sets a report's "thread_seconds", "uses", "findings" and "regions". */
void findings_add(json_t *report, const struct analysis *analysis);

/* Returns the efficiency metrics of the POP Centre of Excellence, or JSON's null if nothing ran. */
json_t *findings_efficiency(const struct cube *cube);
