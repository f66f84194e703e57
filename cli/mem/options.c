#include "cli/mem/options.h"

#include "cli/shared/options.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/config/quantity.h"
#include "libregul/config/settings.h"
#include "report/analysis/memory_view.h"

#define MIN_PERIOD 1
#define MAX_PERIOD 100000000
#define MAX_ROWS 200

static const char help[] =
    "Usage: regul mem [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Rank PROGRAM's data structures by their share of each region's memory latency.\n\n"
    "  --out DIR    record the run in a new directory, for 'regul report'\n"
    "  --period N   take a sample every N of the PMU's events\n"
    "  --faults     sample page faults even if there is a PMU\n"
    "  --top N      show this many regions, and rows in each table (10)\n\n"
    "Without a PMU it samples page faults, which show the thread that touched each\n"
    "array first, and estimates each array's use from timer samples.\n"
    "PROGRAM runs unregulated. The exit status is PROGRAM's, or 125 if regul fails,\n"
    "126 if PROGRAM cannot be run, and 127 if it is not found.";

static bool read_number(const char *option, int64_t min, int64_t max, int64_t *value)
{
    if (regul_parse_whole(optarg, min, max, value))
        return true;
    regul_message("--%s is '%.40s': expected a whole number from %lld to %lld.", option, optarg,
                  (long long)min, (long long)max);
    return false;
}

bool mem_options_read(struct mem_options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"out", required_argument, NULL, 'o'}, {"period", required_argument, NULL, 'p'},
        {"faults", no_argument, NULL, 'f'},    {"top", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},      {0}};
    *options = (struct mem_options){.out = (char *)regul_variable(REGUL_OUT_VARIABLE)};
    int64_t period = 0, rows = REGUL_MEMORY_TEXT_ROWS;

    for (int letter; (letter = options_next(argc, argv, "+h", known, help));) {
        if (letter == 'o')
            options->out = optarg;
        options->sampling.no_hardware |= letter == 'f';
        if ((letter == 'p' && !read_number("period", MIN_PERIOD, MAX_PERIOD, &period)) ||
            (letter == 't' && !read_number("top", 0, MAX_ROWS, &rows)))
            return false;
    }
    options->sampling.period = period;
    options->rows = rows;
    options->words = argv + optind;
    if (argv[optind])
        return true;
    regul_message("no program given. Write 'regul mem -- PROGRAM'.");
    return false;
}
