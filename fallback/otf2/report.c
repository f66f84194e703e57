/* Without OTF2 a trace can be neither written nor read. A run's raw events are kept for a build that can. */
#include "libregul/base/feature.h"
#include "report/run/part.h"
#include "report/trace/trace_analysis.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

bool part_join_traces(struct regul_run *run)
{
    return run_fail(run, "cannot write the trace: this regul was built without OTF2");
}

bool part_write_trace(struct part *part)
{
    return part_join_traces(part->run);
}

bool trace_analyse(struct trace_result *result, const char *anchor, const struct analysers *analysers,
                   const char *scratch)
{
    *result = (struct trace_result){0};
    return !regul_feature_refuses("otf2", "the analysis of a trace");
}
