#include "cli/run_summary.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "cli/inspect.h"
#include "libregul/util.h"
#include "report/summary.h"

static void explain_no_regions(const struct run_outcome *outcome)
{
    char path[PATH_MAX];
    const char *name = basename(outcome->program);
    const char *obstacle = inspect_find(outcome->program, path) ? inspect_obstacle(path) : NULL;
    if (obstacle)
        regul_summary_say(stderr, "nothing was regulated: %s %s.", name, obstacle);
    else if (outcome->ledger_error)
        regul_summary_say(stderr, "no summary: no temporary folder could be used (%s). Set TMPDIR to one.",
                          strerror(outcome->ledger_error));
    else if (outcome->totals.note_count)
        regul_summary_say(stderr, "nothing was regulated.");
    else
        regul_summary_say(stderr,
                          "nothing was regulated: %s started no OpenMP parallel region in a shared libgomp "
                          "or libomp. A process goes unseen if it clears its environment, or cannot write "
                          "regul's temporary files.",
                          name);
}

static void print_balance(const struct run_outcome *outcome)
{
    double freed = (double)outcome->totals.freed_ns / REGUL_SECOND, used = 0;
    for (int i = 0; i < outcome->job_count; i++)
        used += outcome->jobs[i].core_seconds;
    if (outcome->job_count)
        regul_summary_say(stderr, "freed %.2f core-seconds; jobs used %.2f while the program ran.", freed,
                          used);
    else if (outcome->totals.region_count)
        regul_summary_say(stderr, "freed %.2f core-seconds.", freed);
}

static void print_job(const struct fill_job *job)
{
    char fate[96];
    if (!job->started)
        snprintf(fate, sizeof fate, "never started");
    else if (job->killed)
        snprintf(fate, sizeof fate, "was ended unfinished");
    else if (job->status == -1)
        snprintf(fate, sizeof fate, "ended, but its status was lost");
    else if (WIFSIGNALED(job->status))
        snprintf(fate, sizeof fate, "failed with signal %d (%s)", WTERMSIG(job->status),
                 strsignal(WTERMSIG(job->status)));
    else if (WEXITSTATUS(job->status))
        snprintf(fate, sizeof fate, "failed with status %d", WEXITSTATUS(job->status));
    else
        return;
    regul_summary_say(stderr, "fill job %s: %.200s%s", fate, job->command,
                      strlen(job->command) > 200 ? "..." : "");
}

void run_summary_print(const struct run_outcome *outcome)
{
    if (!outcome->totals.region_count)
        explain_no_regions(outcome);
    regul_summary_regions(stderr, &outcome->totals, outcome->elapsed_ns);
    print_balance(outcome);
    for (int i = 0; i < outcome->job_count; i++)
        print_job(&outcome->jobs[i]);
}
