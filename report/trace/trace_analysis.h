/* Analyses an OTF2 trace, alone or with peers, in memory that does not grow with its length. */
#ifndef REGUL_REPORT_TRACE_TRACE_ANALYSIS_H
#define REGUL_REPORT_TRACE_TRACE_ANALYSIS_H

#include "report/trace/replay.h"

struct trace_result {
    struct cube cube;
    struct replay_totals totals;
    int64_t slice_ns;
};

/* All peers call it, and the first gets the result. scratch is the folder for temporary files, or NULL.
 * Returns false, for all, after a message. Free the cube either way. */
bool trace_analyse(struct trace_result *result, const char *anchor, const struct peers *peers,
                   const char *scratch);

#endif
