/* Adds the analysis of a trace to what the profiles say, or takes it over if there are none. */
#pragma once

#include "report/analysis/analysis.h"
#include "report/trace/trace_analysis.h"

void analysis_add_trace(struct analysis *analysis, struct trace_result *trace);
