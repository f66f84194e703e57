/* Analyses an OTF2 trace, in one process or several, in memory that does not grow with its length. */
#pragma once

#include "report/run/cube.h"
#include "report/trace/analysers.h"
#include "report/trace/replay_totals.h"

struct trace_result {
    struct cube cube;
    struct replay_totals totals;
    int64_t slice_ns;
};

/* Collective; analyser 0 gets the result. scratch is the folder for temporary files, or NULL. On failure it
 * prints a message, and returns false in every analyser. Free the cube in both cases. */
bool trace_analyse(struct trace_result *result, const char *anchor, const struct analysers *analysers,
                   const char *scratch);
