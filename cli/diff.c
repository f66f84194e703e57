/* regul diff: compares the reports of two recorded runs. */
#include "report/output/diff.h"

#include <stdlib.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "report/output/document.h"

static const char help[] = "Usage: regul diff [OPTION]... DIR DIR\n"
                           "Compare two recorded runs or traces, from before and after a change.\n"
                           "Under mpirun or srun, the processes share the analysis of a trace.\n\n"
                           "  --all           list every place, not only those that changed most\n"
                           "  --json          print everything, for scripts\n"
                           "  --scratch DIR   put a trace's temporary files in DIR\n"
                           "  --alone         do not share the analysis, even under mpirun or srun";

struct request {
    char **sources;
    const char *scratch;
    bool all, json, alone;
};

static void read_options(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"all", 0, 0, 'a'},   {"json", 0, 0, 'j'}, {"scratch", 1, 0, 's'},
                                            {"alone", 0, 0, '1'}, {"help", 0, 0, 'h'}, {0}};
    for (int letter; (letter = options_next(argc, argv, "h", options, help));) {
        request->all |= letter == 'a';
        request->json |= letter == 'j';
        request->alone |= letter == '1';
        request->scratch = letter == 's' ? optarg : request->scratch;
    }
    request->sources = argv + optind;
    if (argc - optind != 2)
        DIE("name two run directories or traces. See 'regul diff --help'.");
}

/* Collective. Only analyser 0 gets the report, and learns of damage. */
static bool read_report(const char *source, const struct analysers *analysers, const char *scratch,
                        json_t **report, bool *damaged)
{
    struct analysis analysis;
    bool read = analysis_read(&analysis, source, analysers, scratch);
    if (read && analysers->self == 0) {
        *report = document_make(&analysis, false);
        *damaged |= analysis.damaged;
    }
    analysis_free(&analysis);
    return read;
}

static bool print_diff(json_t *before, json_t *after, const struct request *request)
{
    json_t *diff = diff_make(before, after);
    if (request->json)
        document_write(stdout, diff, DOCUMENT_DIGITS);
    else
        diff_write_text(stdout, diff, request->all);
    json_decref(diff);
    return options_flush_output() == 0;
}

COMMAND(diff, "compare two recorded runs")
{
    struct request request = {0};
    read_options(argc, argv, &request);
    struct analysers analysers = {.count = 1};
    if (!request.alone && !analysers_join(&analysers))
        return EXIT_SUCCESS;
    json_t *before = NULL, *after = NULL;
    bool damaged = false;
    bool done = read_report(request.sources[0], &analysers, request.scratch, &before, &damaged) &&
                read_report(request.sources[1], &analysers, request.scratch, &after, &damaged);
    if (done && analysers.self == 0)
        done = print_diff(before, after, &request);
    json_decref(after);
    json_decref(before);
    /* The other ranks wait for the output, because the launcher may end the job when one of them exits. */
    analysers_agree(&analysers, true);
    analysers_leave(&analysers);
    return done && !damaged ? EXIT_SUCCESS : EXIT_REGUL_FAILED;
}
