/* Analyses an OTF2 trace, in one process or several, in memory that does not grow with its length. */
#pragma once

#include <stdlib.h>

#include "report/run/cube.h"
#include "report/trace/analysers.h"
#include "report/trace/replay_totals.h"
#include "report/trace/worst_delays.h"

struct trace_result {
    struct cube cube;
    struct replay_totals totals;
    size_t left_out, streams; /* as in struct trace_defs */
    int64_t slice_ns;
    /* For each process, the mean number of threads that work in each slice. */
    float (*working)[REPLAY_SLICES];
    struct worst_delay delays[WORST_DELAYS];
};

/* Collective; analyser 0 gets the result. scratch is the folder for temporary files, or NULL. On failure it
 * prints a message, and returns false in every analyser. Free the result in both cases. */
bool trace_analyse(struct trace_result *result, const char *anchor, const struct analysers *analysers,
                   const char *scratch);

static inline void trace_result_free(struct trace_result *result)
{
    cube_free(&result->cube);
    free(result->working);
    for (int i = 0; i < WORST_DELAYS; i++)
        free(result->delays[i].waited_ns);
}
