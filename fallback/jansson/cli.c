/* Without Jansson no JSON value is built, and both JSON output and recording are refused. */
#include <jansson.h>

#include "cli/run/recording.h"
#include "cli/shared/commands.h"
#include "libregul/base/feature.h"
#include "libregul/base/util.h"
#include "libregul/store/run_directory.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DEFINE_IDLE(type, name, ...)                                                                         \
    type name(__VA_ARGS__)                                                                                   \
    {                                                                                                        \
        return 0;                                                                                            \
    }
#define DEFINE_WRITING(type, name, ...)                                                                      \
    type name(__VA_ARGS__)                                                                                   \
    {                                                                                                        \
        regul_feature_refuses("jansson", "--json");                                                          \
        exit(EXIT_REGUL_FAILED);                                                                             \
    }
JSON_IDLE_FUNCTIONS(DEFINE_IDLE)
JSON_WRITING_FUNCTIONS(DEFINE_WRITING)

void run_recording_begin(struct run_recording *recording)
{
    const char *trace = regul_variable(REGUL_TRACE_VARIABLE);
    bool traced = false;
    if (regul_variable(REGUL_OUT_VARIABLE) || regul_variable(REGUL_FILTER_VARIABLE) ||
        regul_variable(REGUL_COUNTERS_VARIABLE) ||
        (trace && (!regul_parse_switch(trace, &traced) || traced))) {
        regul_feature_refuses("jansson", "recording a run");
        exit(EXIT_REGUL_FAILED);
    }
    *recording = (struct run_recording){0};
    regul_launcher_read(&recording->launch);
}

void run_recording_cancel(const struct run_recording *recording)
{
}

void run_recording_end(const struct run_recording *recording, const struct child *child, char **words,
                       const struct run_outcome *outcome, bool verbose)
{
}
