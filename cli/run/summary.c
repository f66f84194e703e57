#include "cli/run/summary.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/shared/inspect.h"
#include "libregul/base/util.h"
#include "report/output/balance_summary.h"
#include "report/output/savings_summary.h"
#include "report/output/summary.h"
#include "report/run/heap.h"
#include "report/run/json_values.h"

static char *explain_no_regions(const struct run_outcome *outcome)
{
    char path[PATH_MAX];
    const char *name = basename(outcome->program);
    const char *obstacle = inspect_find(outcome->program, path) ? inspect_obstacle(path) : NULL;
    if (obstacle)
        return heap_format("nothing was regulated: %s %s.", name, obstacle);
    if (outcome->stats_error == ENOMEM)
        return heap_format("no summary: regul had too little memory to make one. See ulimit -v.");
    if (outcome->stats_error)
        return heap_format("no summary: no temporary folder could be used (%s). Set TMPDIR to one.",
                           strerror(outcome->stats_error));
    if (outcome->totals.note_count)
        return heap_format("nothing was regulated.");
    return heap_format(
        "nothing was regulated: %s started no OpenMP parallel region in a shared libgomp "
        "or libomp. regul also misses a process that clears its environment, that cannot write "
        "regul's temporary files, or that installs a seccomp filter unseen.",
        name);
}

static void print_freed_time(const struct run_outcome *outcome)
{
    double freed = (double)outcome->totals.freed_ns / REGUL_SECOND, used = 0;
    for (int i = 0; i < outcome->job_count; i++)
        used += outcome->jobs[i].core_seconds;
    if (outcome->job_count)
        regul_summary_say(stderr, "freed %.2f core-seconds; jobs used %.2f while the program ran.", freed,
                          used);
    else if (outcome->totals.region_count && (freed > 0 || !outcome->totals.ranks.confined))
        regul_summary_say(stderr, "freed %.2f core-seconds.", freed);
}

static void print_job(const struct fill_job *job)
{
    char result[96];
    if (!job->started)
        snprintf(result, sizeof result, "never started");
    else if (job->killed)
        snprintf(result, sizeof result, "was ended unfinished");
    else if (job->status == -1)
        snprintf(result, sizeof result, "ended, but its status was lost");
    else if (WIFSIGNALED(job->status))
        snprintf(result, sizeof result, "failed with signal %d (%s)", WTERMSIG(job->status),
                 strsignal(WTERMSIG(job->status)));
    else if (WEXITSTATUS(job->status))
        snprintf(result, sizeof result, "failed with status %d", WEXITSTATUS(job->status));
    else
        return;
    regul_summary_say(stderr, "fill job %s: %.200s%s", result, job->command,
                      strlen(job->command) > 200 ? "..." : "");
}

static void print_savings_summary(const struct run_outcome *outcome)
{
    if (!outcome->totals.region_count) {
        char *explanation = explain_no_regions(outcome);
        regul_summary_say(stderr, "%s", explanation);
        free(explanation);
        return;
    }
    struct savings_summary line = savings_summary_make(&outcome->totals, outcome->elapsed_ns);
    if (line.best_threads)
        regul_summary_say(stderr, "%s", line.advice);
    /* If ranks borrowed cores, their own line replaces an unknown saving. */
    if (line.known || !outcome->totals.ranks.borrowed_ns)
        regul_summary_say(stderr, "%s", line.text);
}

static void say_unless_empty(struct text sentence)
{
    if (sentence.text[0])
        regul_summary_say(stderr, "%s", sentence.text);
}

void run_summary_print(const struct run_outcome *outcome)
{
    regul_summary_regions(stderr, &outcome->totals, outcome->elapsed_ns);
    print_freed_time(outcome);
    for (int i = 0; i < outcome->job_count; i++)
        print_job(&outcome->jobs[i]);
    if (outcome->fitted_threads)
        regul_summary_say(stderr, "--fit made the default team %s. What that saved is not counted below.",
                          text_count(outcome->fitted_threads, "thread", "threads").text);
    print_savings_summary(outcome);
    say_unless_empty(savings_summary_fit_advice(&outcome->totals));
    say_unless_empty(balance_summary_text(&outcome->totals, outcome->elapsed_ns));
    say_unless_empty(balance_summary_advice(&outcome->totals, outcome->elapsed_ns));
}

json_t *run_summary_jobs(const struct run_outcome *outcome)
{
    json_t *jobs = json_array();
    for (const struct fill_job *job = outcome->jobs; job < outcome->jobs + outcome->job_count; job++)
        json_array_append_new(jobs, json_pack("{so sb sb sf}", "command", json_printable(job->command),
                                              "started", job->started, "killed", job->killed, "core_seconds",
                                              job->core_seconds));
    return jobs;
}

void run_summary_print_json(const struct run_outcome *outcome)
{
    json_t *summary = regul_summary_json(&outcome->totals, outcome->elapsed_ns);
    json_object_set_new(summary, "jobs", run_summary_jobs(outcome));
    if (!outcome->totals.region_count) {
        char *explanation = explain_no_regions(outcome);
        json_array_append_new(json_object_get(summary, "notes"), json_printable(explanation));
        free(explanation);
    }
    /* Standard error is unbuffered, so json_dumpf would write each token separately. */
    char *text = json_dumps(summary, JSON_REAL_PRECISION(9));
    if (text)
        fprintf(stderr, "%s\n", text);
    free(text);
    json_decref(summary);
}
