/* regul diff: compares the reports of two recorded runs. */
#include "report/output/diff.h"

#include <stdlib.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "report/output/document.h"

static const char help[] = "Usage: regul diff [OPTION]... DIR DIR\n"
                           "Compare two recorded runs or traces, from before and after a change.\n\n"
                           "  --all           list every place, not only those that changed most\n"
                           "  --json          print everything, for scripts\n"
                           "  --scratch DIR   put a trace's temporary files in DIR";

static json_t *read_report(const char *source, const char *scratch, bool *damaged)
{
    struct analysis analysis;
    bool read = analysis_read(&analysis, source, &(struct analysers){.count = 1}, scratch);
    json_t *report = read ? document_make(&analysis, false) : NULL;
    *damaged |= !read || analysis.damaged;
    analysis_free(&analysis);
    return report;
}

COMMAND(diff, "compare two recorded runs")
{
    static const struct option options[] = {
        {"all", 0, 0, 'a'}, {"json", 0, 0, 'j'}, {"scratch", 1, 0, 's'}, {"help", 0, 0, 'h'}, {0}};
    bool all = false, json = false, damaged = false;
    const char *scratch = NULL;
    for (int letter; (letter = options_next(argc, argv, "h", options, help));) {
        all |= letter == 'a';
        json |= letter == 'j';
        scratch = letter == 's' ? optarg : scratch;
    }
    if (argc - optind != 2)
        DIE("name two run directories or traces. See 'regul diff --help'.");
    json_t *before = read_report(argv[optind], scratch, &damaged);
    json_t *after = before ? read_report(argv[optind + 1], scratch, &damaged) : NULL;
    json_t *diff = after ? diff_make(before, after) : NULL;
    if (diff && json)
        document_write(stdout, diff, DOCUMENT_DIGITS);
    else if (diff)
        diff_write_text(stdout, diff, all);
    json_decref(diff);
    json_decref(after);
    json_decref(before);
    return options_flush_output() == 0 && !damaged ? EXIT_SUCCESS : EXIT_REGUL_FAILED;
}
