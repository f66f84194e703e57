/* regul calibrate: measures the machine, fits the counter model, and stores it with its plots. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calib/costs.h"
#include "calib/findings.h"
#include "calib/store.h"
#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/shared/options.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/replace.h"
#include "libregul/base/util.h"
#include "libregul/counters/counter.h"
#include "libregul/store/model_file.h"

#define PLOTS_FILE "calibration.html"

static const int64_t sweep_ns = 60 * REGUL_SECOND, quick_sweep_ns = 8 * REGUL_SECOND;

static const char help[] = "Usage: regul calibrate [OPTION]...\n"
                           "Measure this machine, and fit the model that predicts speedup from a counter.\n"
                           "Run it while the machine is idle. It takes about a minute.\n"
                           "\n"
                           "  --quick        measure less, in about ten seconds\n"
                           "  --event NAME   try this event too; may be repeated\n"
                           "  --force        keep the best event even if all are rejected\n"
                           "  --system       store the model for all users\n"
                           "  --html FILE    write the plots to FILE instead of beside the model\n"
                           "\n"
                           "An event is one of PAPI's (see papi_native_avail), or one of the kernel's, such\n"
                           "as kernel:cache-misses.";

struct options {
    bool quick, force, system;
    const char *html;
    char model_path[PATH_MAX], plots_path[PATH_MAX];
};

static void add_event(struct calib_events *events, const char *name)
{
    if (events->count == CALIB_MAX_USER_EVENTS)
        DIE("--event may name at most %d events.", CALIB_MAX_USER_EVENTS);
    int result = calib_events_add(events, name);
    if (result < 0)
        DIE("cannot count '%.80s': %s. See 'regul doctor'.", name, regul_counter_error(result));
}

static void add_events(struct calib_events *events, char *list)
{
    for (const char *name; (name = strsep(&list, ", "));)
        if (*name)
            add_event(events, name);
}

/* In "--html --quick", the user left the value out. */
static char *required_value(const char *name, const char *expected)
{
    if (!optarg || !*optarg || strncmp(optarg, "--", 2) == 0)
        options_reject(name, NULL, expected);
    return optarg;
}

static void read_options(struct options *options, struct calib_events *events, int argc, char **argv)
{
    static const struct option known[] = {{"quick", 0, 0, 'q'},
                                          {"force", 0, 0, 'f'},
                                          {"system", 0, 0, 's'},
                                          {"event", 1, 0, 'e'},
                                          {"html", 1, 0, 'p'},
                                          {"help", 0, 0, 'h'},
                                          {0}};
    for (int letter; (letter = options_next(argc, argv, "+:h", known, help));) {
        if (letter == 'e')
            add_events(events, required_value("event", "the name of an event"));
        if (letter == 'p')
            options->html = required_value("html", "a file");
        options->quick |= letter == 'q';
        options->force |= letter == 'f';
        options->system |= letter == 's';
    }
    options_refuse_operands(argc, argv, "");
}

static bool check_write(int result, const char *path, const char *advice)
{
    if (result < 0)
        regul_message("cannot write %s: %s. %s", path, strerror(-result), advice);
    return result == 0;
}

/* Checks before the sweep that its results can be written, so that the user does not wait in vain. */
static void prepare_paths(struct options *options)
{
    enum regul_folder folder = options->system ? REGUL_SYSTEM_STATE : REGUL_USER_DATA;
    if (regul_path(options->model_path, PATH_MAX, folder, REGUL_MODEL_FILE) < 0 ||
        regul_path(options->plots_path, PATH_MAX, folder, PLOTS_FILE) < 0)
        DIE("there is no folder for the model. Set HOME or XDG_DATA_HOME to an absolute path.");
    char html[PATH_MAX], model[PATH_MAX];
    if (options->html &&
        (strcmp(options->html, options->model_path) == 0 ||
         (realpath(options->html, html) && realpath(options->model_path, model) && strcmp(html, model) == 0)))
        DIE("%s is the model itself. Name another file with --html.", options->html);
    if (options->html)
        snprintf(options->plots_path, PATH_MAX, "%s", options->html);
    if (options->system)
        umask(022);
    int result = regul_make_parents(options->model_path, options->system ? 0755 : 0700);
    const char *advice =
        options->system ? "Run as root, or leave out --system." : "Set XDG_DATA_HOME to another folder.";
    if (!check_write(result < 0 ? result : regul_can_replace(options->model_path), options->model_path,
                     advice) ||
        !check_write(regul_can_replace(options->plots_path), options->plots_path,
                     "Name another file with --html."))
        exit(EXIT_REGUL_FAILED);
}

/* On a terminal this updates one line. Elsewhere it prints a line every 20%. */
static void show_progress(double part)
{
    static int shown_percent = -1;
    bool terminal = isatty(STDERR_FILENO);
    int step = terminal ? 1 : 20, percent = (int)(part * 100) / step * step;
    if (percent != shown_percent)
        fprintf(stderr, "regul: measuring, %d%% done%c", percent, terminal && percent < 100 ? '\r' : '\n');
    shown_percent = percent;
}

static void measure_costs(struct regul_model *model, int team)
{
    char library[PATH_MAX];
    unsetenv("LD_PRELOAD");
    if (team > 1 && library_find(library) && library_preload(library) &&
        calib_measure_costs(model->cost_ns, library, getenv("LD_PRELOAD"), team) == 0)
        regul_message("cannot time an empty region under %s. Run 'make' or 'make install' again.", library);
}

/* On a hybrid CPU, a load with one thread on the other kind of core would give no reading. */
static void keep_to_counted_cpus(const struct calib_events *events)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) == 0 && calib_events_limit_cpus(events, &cpus) &&
        sched_setaffinity(0, sizeof cpus, &cpus) == 0)
        regul_message("the events count on only one kind of core, so only those CPUs are measured (%d). "
                      "The model will serve programs that are confined to them.",
                      CPU_COUNT(&cpus));
}

static void measure(struct calib_findings *findings, const struct options *options)
{
    struct calib_sweep *sweep = &findings->sweep;
    calib_events_add_candidates(&sweep->events);
    keep_to_counted_cpus(&sweep->events);
    int result = calib_layout_read(&findings->layout);
    if (result < 0)
        DIE("cannot read the machine's topology: %s. See what 'lstopo' says.", strerror(-result));
    calib_sweep_plan(sweep, &findings->layout, options->quick);
    result =
        calib_sweep_run(sweep, &findings->layout, options->quick ? quick_sweep_ns : sweep_ns, show_progress);
    if (result < 0)
        DIE("cannot start %d threads on %zu MiB: %s. Raise the limits that 'ulimit -a' shows.",
            findings->layout.machine.usable, sweep->largest_bytes >> 20, strerror(-result));
    calib_choose(&findings->choice, sweep, options->force);
    if (findings->choice.chosen)
        findings->model = findings->choice.chosen->model;
    measure_costs(&findings->model, findings->layout.machine.usable);
    if (calib_was_busy(sweep)) /* on a busy machine a fork waits for a time slice: discard its cost */
        findings->model.cost_ns[REGUL_WAY_PARALLEL] = 0;
}

/* The files are written first, so that a SIGPIPE on standard output does not lose them. */
static bool save_and_print(const struct calib_findings *findings, struct options *options)
{
    bool stored = check_write(calib_store_model(options->model_path, &findings->model), options->model_path,
                              "Any earlier model is unchanged.");
    bool plotted = check_write(calib_plot_findings(findings, options->plots_path), options->plots_path,
                               "Name another file with --html.");
    calib_print_findings(findings);
    if (stored)
        printf("Stored: %s\n", regul_printable(options->model_path));
    if (plotted)
        printf("Plots:  %s\n", regul_printable(options->plots_path));
    return stored && plotted;
}

COMMAND(calibrate, "measure this machine and fit the counter model")
{
    static struct calib_findings findings;
    struct options options = {0};
    read_options(&options, &findings.sweep.events, argc, argv);
    prepare_paths(&options);
    measure(&findings, &options);
    return save_and_print(&findings, &options) ? EXIT_SUCCESS : EXIT_REGUL_FAILED;
}
