#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/output/document.h"
#include "report/output/memory_tables.h"
#include "report/run/text.h"

#define SCREEN_LINES 23 /* and one for the prompt */
#define FIRST_NOTES 2
#define MAJOR_REGION 0.25 /* of the run */

static size_t size_of(const json_t *report, const char *list)
{
    return json_array_size(json_object_get(report, list));
}

static struct text title(const json_t *report, int width)
{
    const json_t *command = json_object_get(report, "command");
    struct text line = text_shorten(text_in(report, "source"), width);
    for (size_t i = 0; i < json_array_size(command); i++) {
        const char *word = json_string_value(json_array_get(command, i));
        line = i ? text_format("%s %s", line.text, word) : text_format("%s", basename(word));
    }
    return text_shorten(line.text, width);
}

static void write_heading(FILE *out, const json_t *report)
{
    size_t i, ranks = 0, processes = size_of(report, "processes");
    json_t *process, *hosts = json_object();
    json_array_foreach (json_object_get(report, "processes"), i, process) {
        ranks += json_is_true(json_object_get(process, "mpi"));
        json_object_set_new(hosts, text_in(process, "host"), json_null());
    }
    struct text facts = text_format("%s on %s", text_time(number_in(report, "seconds")).text,
                                    text_count(size_of(report, "threads"), "thread", "threads").text);
    if (processes > 1)
        facts =
            text_format("%s in %zu %s", facts.text, processes, ranks == processes ? "ranks" : "processes");
    if (json_object_size(hosts) > 1)
        facts = text_format("%s on %zu hosts", facts.text, json_object_size(hosts));
    json_decref(hosts);
    fprintf(out, "%s: %s\n", title(report, TEXT_WIDTH - 2 - (int)strlen(facts.text)).text, facts.text);
    if (json_is_true(json_object_get(report, "partial")))
        fputs("Partial: a process was killed, called exec or still runs, or lacks files.\n", out);
}

static void write_uses(FILE *out, const json_t *report)
{
    double total = number_in(report, "thread_seconds");
    struct text line = {""};
    size_t i;
    json_t *use;
    json_array_foreach (json_object_get(report, "uses"), i, use) {
        struct text name = text_format("%s", text_in(use, "title"));
        if (!text_begins(name.text, "MPI") && !text_begins(name.text, "OpenMP"))
            name.text[0] = (char)tolower(name.text[0]);
        if (number_in(use, "seconds") > total * 0.005)
            line = text_format("%s%s%s %s", line.text, line.text[0] ? ", " : "",
                               text_percent(number_in(use, "seconds"), total).text, name.text);
    }
    text_wrap(out, "Threads' time  ", "               ", line.text);
}

static void write_efficiency(FILE *out, const char *label, const json_t *efficiency)
{
    if (json_is_object(efficiency))
        fprintf(out, "%-15s%s = %s load balance x %s communication\n", label,
                text_percent(number_in(efficiency, "parallel"), 1).text,
                text_percent(number_in(efficiency, "load_balance"), 1).text,
                text_percent(number_in(efficiency, "communication"), 1).text);
}

static void write_critical_path(FILE *out, const json_t *report)
{
    const json_t *path = json_object_get(report, "critical_path");
    if (!json_is_object(path))
        return;
    double seconds = number_in(path, "seconds");
    struct text start = text_format("Critical path  %s on %s; %s in ",
                                    text_percent(number_in(path, "thread_seconds"), seconds).text,
                                    text_shorten(text_in(path, "thread_name"), 30).text,
                                    text_percent(number_in(path, "path_seconds"), seconds).text);
    const json_t *place = json_array_get(json_object_get(report, "paths"), (size_t)number_in(path, "path"));
    fprintf(out, "%s%s\n", start.text, text_place(place, TEXT_WIDTH - (int)strlen(start.text)).text);
}

static void write_balance(FILE *out, const json_t *report)
{
    const char *text = text_in(json_object_get(report, "balance"), "text");
    if (text[0])
        text_wrap(out, "Balancing      ", "               ", text);
}

static void write_notes(FILE *out, const json_t *report, bool all)
{
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; i < json_array_size(notes) && (all || i < FIRST_NOTES); i++) {
        const char *note = json_string_value(json_array_get(notes, i));
        text_wrap(out, "Note: ", "      ", all ? note : text_shorten(note, 130).text);
    }
    if (!all && json_array_size(notes) > FIRST_NOTES)
        fprintf(out, "      --all shows %zu more.\n", json_array_size(notes) - FIRST_NOTES);
}

/* Other tools' traces give an MPI call no line, so its caller is shown instead. */
static struct text where(const json_t *report, const json_t *finding, int width)
{
    const json_t *paths = json_object_get(report, "paths");
    const json_t *parent =
        json_object_get(json_array_get(paths, (size_t)number_in(finding, "path")), "parent");
    if (number_in(finding, "line") > 0 || strcmp(text_in(finding, "kind"), "mpi") != 0 ||
        !json_is_integer(parent))
        return text_place(finding, width);
    struct text name = text_shorten(text_in(finding, "name"), width / 2);
    const char *caller = text_in(json_array_get(paths, json_integer_value(parent)), "name");
    return text_format("%s in %s", name.text, text_shorten(caller, width - 4 - (int)strlen(name.text)).text);
}

static void write_finding(FILE *out, const json_t *report, const json_t *finding, bool explained)
{
    bool predicted = strcmp(text_in(finding, "basis"), "predicted") == 0;
    double seconds = number_in(finding, "core_seconds");
    int decimals = seconds >= 1000 ? 0 : seconds >= 0.1 ? 2 : seconds >= 0.001 ? 4 : 6;
    fprintf(out, "%11.*f%c  %-15s  %s\n", decimals, seconds, predicted ? '*' : ' ', text_in(finding, "cause"),
            where(report, finding, TEXT_WIDTH - 31).text);
    if (explained) {
        text_wrap(out, "    ", "    ", text_in(finding, "evidence"));
        text_wrap(out, "    ", "    ", text_in(finding, "advice"));
    }
}

/* The longest major region that has no cause, but whose work was never compared with that on one core. */
static const json_t *untried_region(const json_t *report)
{
    const json_t *longest = NULL, *region;
    double least = MAJOR_REGION * number_in(report, "seconds");
    size_t i;
    json_array_foreach (json_object_get(report, "regions"), i, region) {
        if (number_in(region, "full_cores") > 1 && !text_in(region, "cause")[0] &&
            !size_of(region, "curve") && number_in(region, "seconds") > least) {
            least = number_in(region, "seconds");
            longest = region;
        }
    }
    return longest;
}

static void write_untried(FILE *out, const json_t *region)
{
    bool observed = strcmp(text_in(region, "reason"), "observed") == 0;
    text_wrap(
        out, "", "",
        text_format("The speedup of %s is not known, so a loss to memory or shared cache lines would not "
                    "show. Record %s.",
                    text_place(region, 50).text, observed ? "without --observe" : "a run with more calls")
            .text);
}

static void write_findings(FILE *out, const json_t *report, size_t explained, size_t listed)
{
    const json_t *findings = json_object_get(report, "findings");
    size_t count = json_array_size(findings);
    bool predicted = false;
    const json_t *untried = untried_region(report);
    if (count)
        fputs("\nCore-seconds  Cause            Where\n", out);
    else
        fprintf(out, "\nNo place loses as much as 1%% of that time%s.\n", untried ? " by waiting" : "");
    for (size_t i = 0; i < count && i < listed; i++) {
        write_finding(out, report, json_array_get(findings, i), i < explained);
        predicted |= strcmp(text_in(json_array_get(findings, i), "basis"), "predicted") == 0;
    }
    if (count > explained)
        fprintf(out, "--all explains all %zu.\n", count);
    if (predicted)
        fputs("* Predicted for the region on all its cores, without folding.\n", out);
    if (untried)
        write_untried(out, untried);
}

static void write_report(FILE *out, const json_t *report, bool all, size_t explained, size_t listed)
{
    if (size_of(report, "processes") == 0) {
        fprintf(out, "%s\nNo process started a parallel region or a phase, or called MPI.\n",
                title(report, TEXT_WIDTH).text);
        write_notes(out, report, all);
        return;
    }
    const json_t *efficiency = json_object_get(report, "efficiency");
    write_heading(out, report);
    write_uses(out, report);
    write_efficiency(out, "Efficiency", efficiency);
    write_efficiency(out, "  of MPI alone", json_object_get(efficiency, "mpi"));
    write_critical_path(out, report);
    write_balance(out, report);
    double core_per_thread = number_in(report, "core_per_thread");
    if (core_per_thread < 1)
        fprintf(out, "Note: The ranks share CPUs, so the findings' core-seconds are scaled by %.2f.\n",
                core_per_thread);
    write_notes(out, report, all);
    write_findings(out, report, explained, listed);
}

static bool fits(const json_t *report, size_t explained, size_t listed)
{
    char *text = NULL;
    size_t size = 0, lines = 0;
    FILE *draft = open_memstream(&text, &size);
    if (!draft)
        return true;
    write_report(draft, report, false, explained, listed);
    fclose(draft);
    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    free(text);
    return lines <= SCREEN_LINES;
}

void document_write_text(FILE *out, const json_t *report, bool all)
{
    size_t count = size_of(report, "findings"), explained = all ? count : 1;
    while (explained < count && fits(report, explained + 1, explained + 1))
        explained++;
    size_t listed = explained;
    while (listed < count && fits(report, explained, listed + 1))
        listed++;
    write_report(out, report, all, explained, listed);
    if (size_of(report, "memory")) {
        putc('\n', out);
        regul_memory_print(out, json_object_get(report, "memory"), REGUL_MEMORY_TEXT_ROWS);
    }
}
