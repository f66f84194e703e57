#include "report/analysis/analysis.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/run/memory_profiles.h"
#include "report/run/run_files.h"
#include "report/run/text.h"
#include "report/trace/trace_analysis.h"

#define MOST_NOTES 100

void analysis_note(struct analysis *analysis, const char *format, ...)
{
    char text[REGUL_RUN_ERROR_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    regul_printable(text);
    for (size_t i = 0; i < json_array_size(analysis->notes); i++)
        if (strcmp(json_string_value(json_array_get(analysis->notes, i)), text) == 0)
            return;
    if (json_array_size(analysis->notes) < MOST_NOTES)
        json_array_append_new(analysis->notes, json_string(text));
}

static void leave_out(struct analysis *analysis, const char *message)
{
    regul_message("%s.", message);
    analysis->damaged = analysis->partial = true;
    analysis_note(analysis, "Some files could not be read, and are left out.");
}

static void read_profiles(struct analysis *analysis, struct regul_run *run)
{
    for (size_t part = 0; part < run->part_count; part++) {
        json_t *profile = regul_run_profile(run, part);
        const char *invalid = profile ? analysis_add_profile(analysis, profile) : NULL;
        if (invalid) {
            char *message = heap_format("%s/parts/%s/profile.json is damaged: its %s make no sense",
                                        run->folder, run->parts[part]->d_name, invalid);
            leave_out(analysis, message);
            free(message);
        } else if (!profile) {
            leave_out(analysis, run->error);
        }
        if (json_is_true(json_object_get(profile, "traced")) && !run->trace[0])
            analysis_note(analysis,
                          "'%s/traces.otf2' is missing. It is written once every process has ended.",
                          run->folder);
        json_decref(profile);
    }
    analysis_sort_processes(analysis);
}

static void read_ranks(struct analysis *analysis, struct regul_run *run)
{
    const struct cube *cube = &analysis->cube;
    int ranks = (int)MIN(MAX(number_in(run->header, "ranks"), 1), 1 << 24), recorded = 0, unfinished = -1;
    for (int rank = 0; rank < ranks; rank++) {
        json_t *ending = regul_run_rank(run, rank);
        if (run->error[0])
            leave_out(analysis, run->error);
        if (!ending && !run->error[0] && unfinished < 0)
            unfinished = rank;
        if (!ending)
            continue;
        if (rank == 0) {
            json_decref(analysis->command);
            analysis->command = json_incref(json_object_get(ending, "command"));
        }
        json_array_append_new(
            analysis->ranks,
            json_pack("{si sO? sO? sO? sO? sO? sO?}", "rank", rank, "host", json_object_get(ending, "host"),
                      "status", json_object_get(ending, "status"), "signal",
                      json_object_get(ending, "signal"), "jobs", json_object_get(ending, "jobs"), "estimate",
                      json_object_get(ending, "estimate"), "balance", json_object_get(ending, "balance")));
        json_decref(ending);
    }
    for (size_t i = 0; i < cube->processes.count; i++)
        recorded += i == 0 || cube->processes.at[i].rank != cube->processes.at[i - 1].rank;
    if (recorded && recorded < ranks) {
        analysis->partial = true;
        analysis_note(analysis, "Only %d of the %d ranks have a profile in '%s/parts'.", recorded, ranks,
                      run->folder);
    } else if (unfinished >= 0) {
        char *path = heap_format("%s/ranks/%d.json", run->folder, unfinished);
        if (access(path, F_OK) != 0)
            analysis_note(analysis, "'%s' is missing, so it is unknown how that rank ended.", path);
        free(path);
    }
}

static bool read_trace(struct analysis *analysis, const char *anchor, const struct analysers *analysers,
                       const char *scratch)
{
    struct trace_result trace;
    bool done = trace_analyse(&trace, anchor, analysers, scratch);
    if (done && analysers->self == 0)
        analysis_add_trace(analysis, &trace);
    trace_result_free(&trace);
    return done;
}

/* Only ranks with a profile count, because the CPUs of the others are not known. */
static void find_core_per_thread(struct analysis *analysis)
{
    int cpus = 0, threads = 0;
    const char *host;
    json_t *listed;
    json_object_foreach (analysis->host_cpus, host, listed)
        cpus += (int)json_object_size(listed);
    for (size_t i = 0; i < analysis->cube.processes.count; i++) {
        const struct cube_process *process = &analysis->cube.processes.at[i];
        threads += process->mpi ? MIN((int)process->thread_count, MAX(process->usable_cores, 1)) : 0;
    }
    if (cpus > 0 && threads > cpus)
        analysis->core_per_thread = (double)cpus / threads;
}

/* Reads all but the trace, and sets anchor to the trace's path or to "". On failure it prints a message. */
static bool read_source(struct analysis *analysis, char anchor[PATH_MAX])
{
    const char *source = analysis->source, *ending = strrchr(source, '.');
    struct stat status;
    if (stat(source, &status) != 0) {
        regul_message("cannot read '%s': %s. 'regul run --out DIR' records a run.", source,
                      errno == ENOENT ? "it is missing" : strerror(errno));
        return false;
    }
    if (!S_ISDIR(status.st_mode)) {
        snprintf(anchor, PATH_MAX, "%s", source);
        if (ending && strcmp(ending, ".otf2") == 0)
            return true;
        regul_message("cannot read '%s': it is neither a run directory nor a trace's .otf2 file.", source);
        return false;
    }
    snprintf(anchor, PATH_MAX, "%s/run.json", source);
    if (stat(anchor, &status) != 0) {
        snprintf(anchor, PATH_MAX, "%s/parts", source);
        bool ours = stat(anchor, &status) == 0;
        snprintf(anchor, PATH_MAX, "%s/traces.otf2", source);
        if (!ours && stat(anchor, &status) == 0) /* another tool's directory */
            return true;
    }
    struct regul_run run;
    bool opened = regul_run_open(&run, source);
    if (opened) {
        read_profiles(analysis, &run);
        read_ranks(analysis, &run);
        find_core_per_thread(analysis);
        if (!(analysis->memory = regul_memory_load(&run)))
            leave_out(analysis, run.error);
        memcpy(anchor, run.trace, PATH_MAX);
    } else {
        regul_message("%s.", run.error);
    }
    regul_run_close(&run);
    return opened;
}

bool analysis_read(struct analysis *analysis, const char *source, const struct analysers *analysers,
                   const char *scratch)
{
    *analysis = (struct analysis){.source = source,
                                  .core_per_thread = 1,
                                  .notes = json_array(),
                                  .ranks = json_array(),
                                  .decisions = json_array()};
    char anchor[PATH_MAX] = "";
    if (!analysers_agree(analysers, analysers->self > 0 || read_source(analysis, anchor)))
        return false;
    analysers_broadcast(analysers, anchor, sizeof anchor);
    if (*anchor && !read_trace(analysis, anchor, analysers, scratch)) {
        analysis->damaged = true;
        analysis_note(analysis, "The trace could not be analysed, and is left out.");
    }
    cube_derive_idle(&analysis->cube);
    return analysers_agree(analysers, analysers->self > 0 || analysis->profiled || analysis->traced ||
                                          !analysis->damaged);
}

void analysis_free(struct analysis *analysis)
{
    for (size_t i = 0; i < analysis->regions.capacity; i++) {
        json_decref(analysis->regions.at[i].entry);
        free(analysis->regions.at[i].runs.at);
    }
    for (int i = 0; i < WORST_DELAYS; i++)
        free(analysis->delays[i].waited_ns);
    free(analysis->regions.at);
    free(analysis->timeline.at);
    free(analysis->spans.at);
    json_decref(analysis->host_cpus);
    json_decref(analysis->decisions);
    json_decref(analysis->command);
    json_decref(analysis->notes);
    json_decref(analysis->ranks);
    json_decref(analysis->memory);
    cube_free(&analysis->cube);
}
