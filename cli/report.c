/* regul report: analyzes a recorded run, and gives the result as text, JSON, a page or a file for Cube. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "cli/shared/commands.h"
#include "cli/shared/options.h"
#include "libregul/base/feature.h"
#include "libregul/base/message.h"
#include "libregul/base/replace.h"
#include "report/output/cubex.h"
#include "report/output/document.h"

#define MAX_AXIS_SIZE 1000000

static const char help[] = "Usage: regul report [OPTION]... DIR|TRACE.otf2\n"
                           "Explain where a recorded run lost its cores, why, and what to change.\n"
                           "Under mpirun or srun, the processes share the analysis of a trace.\n\n"
                           "  --all           explain every finding, not only those that fit a screen\n"
                           "  --json          print everything, for scripts\n"
                           "  --html FILE     write a page that needs no network\n"
                           "  --cube FILE     write a .cubex file, for Cube and Extra-P\n"
                           "  --grid XxYxZ    lay the page's heat map out on this grid, such as 8x8x4\n"
                           "  --scratch DIR   put a trace's temporary files in DIR\n"
                           "  --alone         do not share the analysis, even under mpirun or srun";

struct request {
    const char *source, *html, *cube, *scratch;
    bool all, json, alone;
    int grid[CUBE_AXES];
};

static bool parse_grid(const char *text, int sizes[CUBE_AXES])
{
    static const char *const separators[] = {"x", "X", "×", "*", ",", ""};
    sizes[0] = sizes[1] = sizes[2] = 1;
    for (int axis = 0; axis < CUBE_AXES; axis++) {
        char *end;
        long size = strtol(text, &end, 10);
        if (size < 1 || size > MAX_AXIS_SIZE)
            return false;
        sizes[axis] = (int)size;
        text = end + strspn(end, " ");
        if (!*text)
            return true;
        const char *const *separator = separators;
        while (strncmp(text, *separator, strlen(*separator)) != 0)
            separator++;
        text += strlen(*separator);
    }
    return false;
}

static void read_options(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"all", 0, 0, 'a'},     {"json", 0, 0, 'j'},  {"html", 1, 0, 'p'},
                                            {"grid", 1, 0, 'g'},    {"alone", 0, 0, '1'}, {"help", 0, 0, 'h'},
                                            {"scratch", 1, 0, 's'}, {"cube", 1, 0, 'c'},  {0}};
    for (int letter; (letter = options_next(argc, argv, "h", options, help));) {
        request->all |= letter == 'a';
        request->json |= letter == 'j';
        request->alone |= letter == '1';
        request->html = letter == 'p' ? optarg : request->html;
        request->cube = letter == 'c' ? optarg : request->cube;
        request->scratch = letter == 's' ? optarg : request->scratch;
        if (letter == 'g' && !parse_grid(optarg, request->grid))
            options_reject("grid", optarg, "up to three sizes, such as 8x8x4");
    }
    request->source = argv[optind];
    if (argc - optind != 1)
        DIE("name one run directory or trace. See 'regul report --help'.");
}

/* Guards against a slip that would overwrite a file of another kind. */
static bool may_replace(const char *path, const char *stem, const char *kind, const char *option)
{
    struct stat status;
    const char *dot = strrchr(path, '.');
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        (dot && strncasecmp(dot, stem, strlen(stem)) == 0))
        return true;
    regul_message("'%s' exists and is not %s file. Name another with %s.", path, kind, option);
    return false;
}

static bool check_written(int result, const char *path)
{
    if (result < 0)
        regul_message("cannot write '%s': %s.", path, strerror(-result));
    return result == 0;
}

static bool save_page(const json_t *report, const char *path)
{
    if (!may_replace(path, ".htm", "an .html", "--html"))
        return false;
    char *page = NULL;
    size_t size;
    FILE *stream = check_alloc(open_memstream(&page, &size));
    document_write_page(stream, report);
    bool done = check_written(fclose(stream) == 0 ? regul_replace_text(path, page) : -ENOMEM, path);
    free(page);
    return done;
}

static bool save_cube(const json_t *report, const char *path)
{
    if (!json_array_size(json_object_get(report, "threads"))) {
        regul_message("cannot write '%s': no process of this run was recorded, and Cube needs one.", path);
        return false;
    }
    if (!may_replace(path, ".cubex", "a .cubex", "--cube"))
        return false;
    char *bytes = NULL;
    size_t size;
    FILE *stream = check_alloc(open_memstream(&bytes, &size));
    struct tar *tar = tar_open(stream, "--cube");
    if (tar)
        cubex_write(tar, report);
    bool made = tar && tar_close(tar), closed = fclose(stream) == 0;
    bool done = made && check_written(closed ? regul_replace_file(path, bytes, size) : -ENOMEM, path);
    free(bytes);
    return done;
}

static bool write_report(const struct analysis *analysis, const struct request *request)
{
    bool to_file = request->html || request->cube;
    json_t *report = document_make(analysis, request->json || to_file);
    /* Cube gets the program's own topology, so its file is written before --grid replaces that. */
    bool done = (!request->cube || save_cube(report, request->cube)) &&
                (!request->grid[0] || document_set_grid(report, request->grid)) &&
                (!request->html || save_page(report, request->html));
    if (done && request->json)
        document_write(stdout, report, DOCUMENT_DIGITS);
    else if (done && !to_file)
        document_write_text(stdout, report, request->all);
    json_decref(report);
    return options_flush_output() == 0 && done && !analysis->damaged;
}

COMMAND(report, "explain where a recorded run lost its cores")
{
    struct request request = {0};
    read_options(argc, argv, &request);
    if (request.cube && regul_feature_refuses("libarchive", "--cube"))
        return EXIT_REGUL_FAILED;
    struct analysers analysers = {.count = 1};
    if (!request.alone && !analysers_join(&analysers))
        return EXIT_SUCCESS;
    struct analysis analysis;
    bool done = analysis_read(&analysis, request.source, &analysers, request.scratch);
    if (done && analysers.self == 0)
        done = write_report(&analysis, &request);
    analysis_free(&analysis);
    /* The other ranks wait for the report, because the launcher may end the job when one of them exits. */
    analysers_agree(&analysers, true);
    analysers_leave(&analysers);
    return done ? EXIT_SUCCESS : EXIT_REGUL_FAILED;
}
