#include "cli/run/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/shared/commands.h"
#include "libregul/base/feature.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/counters/counter.h"
#include "libregul/store/live.h"
#include "libregul/store/run_directory.h"
#include "report/output/balance_summary.h"
#include "report/output/savings_summary.h"
#include "report/run/json_values.h"
#include "report/run/run_files.h"

#define SHARE_STEPS 256

static void check_counter(const char *name, int *count, int *papi_count)
{
    struct perf_event_attr attr;
    bool kernel = regul_kernel_event_parse(name, &attr);
    *papi_count += !kernel;
    if (++*count > LIVE_COUNTERS || *papi_count > 1)
        DIE("--counters takes at most %d events, and only one of PAPI's.", LIVE_COUNTERS);
    if (kernel && attr.exclude_kernel && attr.type == PERF_TYPE_SOFTWARE &&
        (attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES || attr.config == PERF_COUNT_SW_CPU_MIGRATIONS))
        DIE("'%.80s' happens only in kernel mode, which is not counted unless the name ends in :k.", name);
    int failure = regul_counter_try(name);
    if (failure)
        DIE("cannot count '%.80s': %s. See 'regul events'.", name, regul_counter_error(failure));
}

/* PAPI counts only one event set on a thread, so recording a PAPI event switches the counter model off. */
static void check_counters(const char *list)
{
    int count = 0, papi_count = 0;
    char *rest = strdupa(list);
    for (char *name; (name = strsep(&rest, ","));)
        if (*name)
            check_counter(name, &count, &papi_count);
    if (papi_count)
        setenv("REGUL_ESTIMATOR", "probe", 1);
}

static void check_variables(bool records)
{
    const char *trace = regul_variable(REGUL_TRACE_VARIABLE),
               *counters = regul_variable(REGUL_COUNTERS_VARIABLE);
    bool traced = false;
    if (trace && !regul_parse_switch(trace, &traced))
        DIE("--trace is '%.40s': expected 1 or 0.", trace);
    const char *option = traced                                  ? "trace"
                         : counters                              ? "counters"
                         : regul_variable(REGUL_FILTER_VARIABLE) ? "filter"
                                                                 : NULL;
    if (option && !records)
        DIE("--%s needs a directory to record in. Add --out DIR.", option);
    if (traced && regul_feature_refuses("otf2", "--trace"))
        exit(EXIT_REGUL_FAILED);
    if (counters)
        check_counters(counters);
}

void run_recording_begin(struct run_recording *recording)
{
    *recording = (struct run_recording){.folder = regul_variable(REGUL_OUT_VARIABLE)};
    regul_launcher_read(&recording->launch);
    check_variables(recording->folder || regul_variable(REGUL_RUN_VARIABLE));
    if (!recording->folder)
        return;
    char error[PATH_MAX + 256];
    recording->made_folder = access(recording->folder, F_OK) < 0;
    if (regul_run_claim(error, sizeof error) < 0) /* the descriptor stays open until regul ends */
        DIE("%s.", error);
}

/* An MPI rank leaves the directory in place, because other ranks may have started to record in it. */
void run_recording_cancel(const struct run_recording *recording)
{
    if (!recording->folder || recording->launch.size > 1)
        return;
    run_remove(recording->folder, "ranks");
    run_remove(recording->folder, "filter");
    run_remove(recording->folder, "run.json");
    if (recording->made_folder)
        rmdir(recording->folder);
}

static json_t *exit_status_of(int status)
{
    return status != -1 && WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null();
}

static json_t *signal_of(int status)
{
    return status != -1 && WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null();
}

/* Returns what to add to a time on this host's monotonic clock, so that it counts from the run's start. */
static int64_t run_clock_offset_ns(void)
{
    char path[PATH_MAX];
    bool named = regul_run_path(path, "%s/run.json", getenv(REGUL_RUN_VARIABLE));
    json_t *header = named ? json_load_file(path, 0, NULL) : NULL;
    int64_t began_ns = integer_in(header, "began_unix_ns");
    json_decref(header);
    return regul_clock_ns(CLOCK_REALTIME) - regul_now_ns() - began_ns;
}

/* Slices in which the job ran for an equal share of the time form one step. */
static json_t *describe_track(const struct live_track *track, int64_t offset_ns)
{
    json_t *steps = json_array(), *last = NULL;
    int64_t slice_ns = track ? INT64_C(1) << track->shift : 0,
            end_ns = track ? track->until_ns - track->origin_ns : 0;
    for (int slice = 0; slice < LIVE_SLICES && slice * slice_ns < end_ns; slice++) {
        json_int_t at_ns = track->origin_ns + slice * slice_ns + offset_ns,
                   length_ns = MIN(slice_ns, end_ns - slice * slice_ns);
        double share =
            round(SHARE_STEPS * (double)track->sums[slice][TRACK_JOBS] / (double)length_ns) / SHARE_STEPS;
        if (share == 0)
            last = NULL;
        else if (share == number_in(last, "share"))
            json_integer_set(json_object_get(last, "length_ns"), integer_in(last, "length_ns") + length_ns);
        else
            json_array_append_new(steps, last = json_pack("{sI sI sf}", "at_ns", at_ns, "length_ns",
                                                          length_ns, "share", share));
    }
    return steps;
}

static json_t *describe_jobs(const struct run_outcome *outcome)
{
    int64_t offset_ns = outcome->job_count ? run_clock_offset_ns() : 0;
    json_t *jobs = run_summary_jobs(outcome);
    for (int i = 0; i < outcome->job_count; i++) {
        int status = outcome->jobs[i].started ? outcome->jobs[i].status : -1;
        json_object_update_new(json_array_get(jobs, i), json_pack("{so so}", "status", exit_status_of(status),
                                                                  "signal", signal_of(status)));
        if (outcome->jobs[i].track || !outcome->jobs[i].started)
            json_object_set_new(json_array_get(jobs, i), "ran",
                                describe_track(outcome->jobs[i].track, offset_ns));
    }
    return jobs;
}

static json_t *describe_rank(int status, char **words, const struct run_outcome *outcome)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    json_t *command = json_array();
    for (; *words; words++)
        json_array_append_new(command, json_printable(*words));
    return json_pack("{ss si so ss so so so so so}", "format", "regul rank", "version", REGUL_RUN_VERSION,
                     "command", command, "host", regul_plain_name(host), "status", exit_status_of(status),
                     "signal", signal_of(status), "jobs", describe_jobs(outcome), "estimate",
                     savings_summary_json(&outcome->own_totals, outcome->elapsed_ns), "balance",
                     balance_summary_json(&outcome->own_totals, outcome->elapsed_ns));
}

void run_recording_end(const struct run_recording *recording, const struct child *child, char **words,
                       const struct run_outcome *outcome, bool verbose)
{
    if (!recording->folder)
        return;
    struct regul_run run;
    struct regul_ending ending = {recording->launch.rank, recording->launch.size, child->pid,
                                  outcome->ended_ns, describe_rank(child->status, words, outcome)};
    if (!regul_run_end_rank(&run, getenv(REGUL_RUN_VARIABLE), &ending))
        regul_message("%s. 'regul report' tries again.", run.error);
    else if (verbose && run.part_count)
        regul_message("recorded in %s. See 'regul report %s'.", recording->folder, recording->folder);
    else if (verbose)
        regul_message("nothing was recorded in %s: the program ran no region, phase or MPI call.",
                      recording->folder);
    regul_run_close(&run);
    json_decref(ending.record);
}
