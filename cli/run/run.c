/* regul run: preloads the library into a program, waits for it, and prints a summary. */
#include "cli/run/run.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/fill.h"
#include "cli/run/options.h"
#include "cli/run/recording.h"
#include "cli/run/summary.h"
#include "cli/shared/child.h"
#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "libregul/config/fit.h"
#include "libregul/ipc/link.h"
#include "libregul/store/region_stats.h"
#include "libregul/sys/limits.h"
#include "report/run/heap.h"

#define OWN_PROCESSES 2 /* regul itself while it waits, and the signal sentinel */

/* The path is absolute, because the program may change its working directory. Returns 0 or an errno. */
static int make_stats_folder(char folder[PATH_MAX])
{
    const char *places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < REGUL_COUNT(places); i++) {
        char place[PATH_MAX];
        if (places[i] && realpath(places[i], place) &&
            snprintf(folder, PATH_MAX, "%s/regul-run-XXXXXX", place) < PATH_MAX && mkdtemp(folder)) {
            setenv(REGUL_STATS_VARIABLE, folder, 1);
            return 0;
        }
    }
    folder[0] = '\0';
    return errno;
}

/* It retries, because a process that outlives the program may add a file meanwhile. */
static void remove_stats_folder(const char *path)
{
    for (int attempt = 0; attempt < 5 && rmdir(path) < 0; attempt++) {
        DIR *folder = opendir(path);
        if (!folder)
            return;
        for (struct dirent *entry; (entry = readdir(folder));)
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
    }
}

static char **copy_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    return memcpy(heap_alloc(count + 1, sizeof *environ), environ, count * sizeof *environ);
}

/* The jobs get the environment that regul started with, before the options and the preload were added. */
static struct fill *start_jobs(const struct run_options *options, char **environment)
{
    char **program_environment = environ;
    environ = environment;
    unsetenv(REGUL_OUT_VARIABLE); /* the jobs must not be recorded with the program */
    unsetenv(REGUL_TRACE_VARIABLE);
    unsetenv(REGUL_FILTER_VARIABLE);
    unsetenv(REGUL_COUNTERS_VARIABLE);
    unsetenv("CPUPROFILE"); /* nor may gperftools or heaptrack write to the program's profile for them */
    unsetenv("HEAPPROFILE");
    for (char **variable = environ; *variable; variable++)
        if (strstr(*variable, "DUMP_HEAPTRACK_OUTPUT=") == *variable)
            *variable = "DUMP_HEAPTRACK_OUTPUT=/dev/null";
    struct fill *fill = fill_start(options->fill, options->fill_count, options->fill_end);
    environ = program_environment;
    if (fill)
        setenv(REGUL_SOCKET_VARIABLE, fill_socket(fill), 1);
    return fill;
}

static bool program_started;

static void end_launch_unless_started(int status, void *unused)
{
    (void)unused;
    if (status != 0 && !program_started)
        regul_launcher_abort(status);
}

/* Returns 0, or regul's exit status if the program did not start. */
static int run_program(struct child *child, const struct run_options *options, struct run_outcome *outcome)
{
    char folder[PATH_MAX] = "";
    unsetenv(REGUL_STATS_VARIABLE);
    if (!options->settings.quiet || options->json || (options->settings.record && regul_launcher_has_ranks()))
        outcome->stats_error = make_stats_folder(folder);
    int64_t start_ns = regul_now_ns();
    int failure = child_start(child, options->words);
    program_started = !failure;
    if (!failure)
        child_wait(child, options->words);
    outcome->ended_ns = regul_now_ns();
    outcome->elapsed_ns = outcome->ended_ns - start_ns;
    if (folder[0]) {
        outcome->stats_error = -regul_totals_read(&outcome->totals, folder, true);
        if (regul_variable(REGUL_RUN_VARIABLE))
            regul_totals_read(&outcome->own_totals, folder, false);
        remove_stats_folder(folder);
    }
    return failure;
}

static int run(struct child *child, const struct run_options *options, char **environment,
               const struct run_hooks *hooks)
{
    char library[PATH_MAX];
    struct fill *fill = NULL;
    struct run_recording recording;
    if (!library_find(library) || !library_preload(library))
        return EXIT_REGUL_FAILED;
    run_recording_begin(&recording);

    struct run_outcome outcome = {.program = options->words[0], .job_count = options->fill_count};
    if (options->settings.fit)
        outcome.fitted_threads = regul_fit_environment();
    bool ready = (!options->fill_count || (fill = start_jobs(options, environment))) &&
                 (!hooks || hooks->begin(hooks->context));
    int failure = ready ? run_program(child, options, &outcome) : EXIT_REGUL_FAILED;
    enum fill_end end = failure || child->interrupted ? FILL_END_KILL : options->fill_end;
    int interruption = fill ? fill_finish(fill, end, outcome.jobs) : 0;
    child_release_signals(child);
    if (ready && hooks)
        hooks->end(hooks->context, !failure);
    bool verbose = !failure && !options->settings.quiet && !options->json && recording.launch.rank == 0;
    if (verbose)
        run_summary_print(&outcome);
    if (failure)
        run_recording_cancel(&recording);
    else
        run_recording_end(&recording, child, options->words, &outcome, verbose);
    if (!failure && options->json && recording.launch.rank == 0)
        run_summary_print_json(&outcome);
    for (int i = 0; i < outcome.job_count; i++)
        free(outcome.jobs[i].track);
    regul_totals_free(&outcome.totals);
    regul_totals_free(&outcome.own_totals);
    return failure ? failure : child_exit_status(interruption ? W_EXITCODE(0, interruption) : child->status);
}

static int run_in_place(struct child *child, const struct run_options *options, char **environment)
{
    if (!options->settings.quiet)
        regul_message(
            "the limit on processes (ulimit -u or pids.max) leaves no room for regul's own. The program "
            "runs unregulated.");
    environ = environment;
    return child_replace(child, options->words);
}

int run_with(int argc, char **argv, const struct run_hooks *hooks)
{
    struct child child;
    child_prepare(&child);
    on_exit(end_launch_unless_started, NULL);
    char **environment = copy_environment();
    struct run_options options;
    run_options_read(&options, argc, argv);
    bool needs_process = hooks || options.fill_count || options.json || regul_variable(REGUL_OUT_VARIABLE);
    bool fits = needs_process || regul_limits_allow_tasks(OWN_PROCESSES);
    int status =
        fits ? run(&child, &options, environment, hooks) : run_in_place(&child, &options, environment);
    free(environment);
    return status;
}

COMMAND(run, "run a program with its OpenMP regions regulated")
{
    return run_with(argc, argv, NULL);
}
