/* The report's "timeline": the processes' steps, averaged over equal slices of the run. On each host, the
 * cores in use and the jobs together never exceed the cores that the run had there. */
#pragma once

#include "report/analysis/analysis.h"

/* with_detail adds finer slices, a lane for each process, and the spans of the call paths. */
json_t *document_timeline(const struct analysis *analysis, int64_t began_ns, int64_t ended_ns,
                          bool with_detail);
