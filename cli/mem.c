/* regul mem: runs a program unregulated, samples its memory accesses, and ranks its data structures. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/run/run.h"
#include "cli/shared/commands.h"
#include "cli/shared/library.h"
#include "cli/shared/options.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/base/replace.h"
#include "libregul/base/util.h"
#include "libregul/config/settings.h"
#include "libregul/store/run_directory.h"
#include "libregul/sys/launcher.h"
#include "memory/collector.h"
#include "memory/profile.h"
#include "report/output/memory_tables.h"
#include "report/run/heap.h"

#define HEAP_LIBRARY "regul/libregul-mem.so"
#define MIN_PERIOD 1
#define MAX_PERIOD 100000000
#define MAX_ROWS 200

static const char help[] =
    "Usage: regul mem [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Rank PROGRAM's data structures by their share of each region's memory latency.\n\n"
    "  --out DIR    record the run in a new directory, for 'regul report'\n"
    "  --period N   take a sample every N of the PMU's events\n"
    "  --faults     sample page faults even if there is a PMU\n"
    "  --all-faults sample each page fault, however much that slows PROGRAM\n"
    "  --top N      show this many regions, and rows in each table (10)\n\n"
    "Without a PMU it samples page faults, which show the thread that touched each\n"
    "array first, and estimates each array's use from timer samples.\n"
    "PROGRAM runs unregulated. The exit status is PROGRAM's, or 125 if regul fails,\n"
    "126 if PROGRAM cannot be run, and 127 if it is not found.";

struct profiler {
    char *out;
    struct collector_options sampling;
    size_t rows;
    struct collector *collector;
    bool failed;
};

static void read_options(struct profiler *profiler, int argc, char **argv)
{
    static const struct option known[] = {{"out", required_argument, NULL, 'o'},
                                          {"period", required_argument, NULL, 'p'},
                                          {"faults", no_argument, NULL, 'f'},
                                          {"top", required_argument, NULL, 't'},
                                          {"all-faults", no_argument, NULL, 'a'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    for (int letter; (letter = options_next(argc, argv, "+h", known, help));) {
        if (letter == 'o')
            profiler->out = optarg;
        if (letter == 'p')
            profiler->sampling.period = options_whole("period", MIN_PERIOD, MAX_PERIOD);
        if (letter == 't')
            profiler->rows = options_whole("top", 0, MAX_ROWS);
        profiler->sampling.no_hardware |= letter == 'f';
        profiler->sampling.all_faults |= letter == 'a';
    }
    if (optind == argc)
        DIE("no program given. Write 'regul mem -- PROGRAM'.");
}

/* The library goes first in LD_PRELOAD, so that it also intercepts a preloaded allocator. A path that the
 * loader would split is replaced by a link in /proc. */
static bool preload_heap_library(const char *library)
{
    char path[PATH_MAX + sizeof HEAP_LIBRARY];
    snprintf(path, sizeof path, "%.*s" HEAP_LIBRARY, (int)(basename(library) - library), library);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        regul_message("cannot read %s: %s. Run 'make' or 'make install' again.", path, strerror(errno));
        return false;
    }
    if (library_path_is_plain(path))
        close(fd);
    else
        snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    char *list = heap_format("%s:%s", path, getenv("LD_PRELOAD"));
    bool set = setenv("LD_PRELOAD", list, 1) == 0;
    free(list);
    if (!set)
        regul_message("cannot set LD_PRELOAD: %s.", strerror(errno));
    return set;
}

/* Uses a single write, so that the lines of MPI ranks do not interleave. */
static void print_profile(json_t *profile, size_t rows)
{
    char *text = NULL;
    size_t size;
    FILE *out = check_alloc(open_memstream(&text, &size));
    json_t *profiles = json_pack("[O]", profile);
    regul_memory_print(out, profiles, rows);
    if (fclose(out) == 0)
        fwrite(text, 1, size, stderr);
    json_decref(profiles);
    free(text);
}

/* Replaces the file atomically. */
static bool save_profile(const json_t *profile, const char *folder, int rank)
{
    char path[PATH_MAX], *text = json_dumps(profile, JSON_COMPACT | JSON_REAL_PRECISION(6));
    int result = regul_run_path(path, "%s/" REGUL_MEMORY_FOLDER "/%d.json", folder, rank)
                     ? regul_make_parents(path, 0777)
                     : -errno;
    if (result >= 0)
        result = text ? regul_replace_text(path, text) : -ENOMEM;
    if (result < 0)
        regul_message("cannot write %s: %s.", path, strerror(-result));
    free(text);
    return result >= 0;
}

static bool start_sampling(void *context)
{
    struct profiler *profiler = context;
    char library[PATH_MAX];
    return library_find(library) && preload_heap_library(library) &&
           (profiler->collector = collector_start(&profiler->sampling));
}

/* With --out, only rank 0 prints its profile, and any rank that could not save its own. */
static void finish_sampling(void *context, bool ran)
{
    struct profiler *profiler = context;
    profiler->failed = !collector_stop(profiler->collector);
    if (profiler->failed)
        return;
    if (ran) {
        struct regul_launcher launch;
        regul_launcher_read(&launch);
        json_t *profile = profile_make(profiler->collector, launch.rank);
        const char *folder = profiler->out ? getenv(REGUL_RUN_VARIABLE) : NULL;
        profiler->failed = folder && !save_profile(profile, folder, launch.rank);
        if (profiler->rows && (!folder || launch.rank == 0 || profiler->failed))
            print_profile(profile, profiler->rows);
        json_decref(profile);
    }
    collector_free(profiler->collector);
}

/* Runs the program as 'regul run --observe --quiet' does, without the user's other settings. */
static int run_observed(struct profiler *profiler, char **words, int word_count)
{
    for (const struct regul_setting *setting = regul_setting_table; setting->option; setting++)
        unsetenv(setting->variable);
    char *start[] = {"run", "--observe", "--quiet", "--out", profiler->out};
    size_t count = REGUL_COUNT(start) - (profiler->out ? 0 : 2);
    char **arguments = check_alloc(calloc(count + word_count + 2, sizeof *arguments));
    memcpy(arguments, start, count * sizeof *start);
    arguments[count++] = "--";
    for (char **word = words; *word; word++)
        arguments[count++] = *word;
    int status =
        run_with((int)count, arguments, &(struct run_hooks){start_sampling, finish_sampling, profiler});
    free(arguments);
    return status;
}

COMMAND(mem, "rank a program's data structures by their memory accesses")
{
    struct profiler profiler = {.out = (char *)regul_variable(REGUL_OUT_VARIABLE),
                                .rows = REGUL_MEMORY_TEXT_ROWS};
    read_options(&profiler, argc, argv);
    int status = run_observed(&profiler, argv + optind, argc - optind);
    return profiler.failed && status == EXIT_SUCCESS ? EXIT_REGUL_FAILED : status;
}
