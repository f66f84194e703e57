#include "cli/mem/mem_options.h"

#include "cli/shared/options.h"
#include "libregul/base/message.h"
#include "libregul/base/paths.h"
#include "libregul/config/quantity.h"
#include "libregul/config/settings.h"
#include "report/analysis/memory_view.h"

#define LEAST_PERIOD 1
#define MOST_PERIOD 100000000
#define MOST_ROWS 200

static const char help[] =
    "Usage: regul mem [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Rank PROGRAM's data structures by their share of each region's memory latency.\n\n"
    "  --out DIR    record the run in a new directory, for 'regul report'\n"
    "  --period N   take a sample every N of the PMU's events\n"
    "  --faults     leave the PMU alone, as on a machine without one\n"
    "  --top N      show this many regions, and rows in each table (10)\n\n"
    "Without a PMU it samples page faults, which show who touched each array first,\n"
    "and estimates use from a clock. PROGRAM runs unregulated. The exit status is\n"
    "PROGRAM's, or 125 if regul fails, 126 if PROGRAM cannot be run, and 127 if it is\n"
    "not found.";

static bool read_number(const char *option, int64_t least, int64_t most, int64_t *value)
{
    if (regul_parse_whole(optarg, least, most, value))
        return true;
    regul_message("--%s is '%.40s': expected a whole number from %lld to %lld.", option, optarg,
                  (long long)least, (long long)most);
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

    for (int found; (found = options_next(argc, argv, "+h", known, help));) {
        if (found == 'o')
            options->out = optarg;
        options->sampling.no_hardware |= found == 'f';
        if ((found == 'p' && !read_number("period", LEAST_PERIOD, MOST_PERIOD, &period)) ||
            (found == 't' && !read_number("top", 0, MOST_ROWS, &rows)))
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
