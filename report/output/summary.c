#include "report/output/summary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/output/region_name.h"
#include "report/output/short_name.h"
#include "report/run/reasons.h"
#include "report/run/text.h"

#define SHOWN_REGIONS 10
#define LEAST_NAME_WIDTH 44 /* a name is cut down to this width to share a line with its address */
#define INDENT "            "
#define ROW "%10s %9s  %-15s %-9s %s\n"

void regul_summary_say(FILE *out, const char *format, ...)
{
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    text_wrap(out, "regul: ", "       ", regul_printable(sentence));
}

static struct text duration(int64_t time_ns)
{
    double seconds = (double)time_ns / REGUL_SECOND;
    if (seconds < 0.1)
        return text_format("%.2f ms", seconds * 1000);
    if (seconds < 1e5)
        return text_format("%.*f s", seconds < 1000 ? 2 : 0, seconds);
    return text_format("%.0f h", seconds / 3600);
}

static void print_name(FILE *out, struct region_namer *namer, const struct regul_region_total *total)
{
    if (!total->object[0]) {
        fputs("all regions beyond the number that regul tells apart\n", out);
        return;
    }
    struct region_name name = region_name_find(namer, total);
    struct text whole =
        text_format("%s+0x%" PRIx64, text_shorten(basename(total->object), 200).text, total->offset);
    struct text address = text_shorten(whole.text, TEXT_WIDTH - 2), line = {""};
    const char *lead = name.caller.text[0] ? "called from " : "";
    const char *function = name.caller.text[0] ? name.caller.text : name.function.text;
    if (name.line)
        line = text_format("%s%s:%d", function[0] ? " at " : "", text_shorten(name.file.text, 30).text,
                           name.line);
    int room = TEXT_WIDTH - (int)(strlen(lead) + strlen(line.text));
    int beside = room - (int)strlen(address.text) - 3;
    struct text source = text_format(
        "%s%s%s", lead, short_name_fit(function, beside >= LEAST_NAME_WIDTH ? beside : room).text, line.text);
    if (!source.text[0])
        fprintf(out, "%s\n", address.text);
    else
        fprintf(out, "%s%c(%s)\n", source.text,
                strlen(source.text) + strlen(address.text) + 3 > TEXT_WIDTH ? '\n' : ' ', address.text);
}

static struct text why(const struct regul_region_total *total)
{
    return text_format("%s%s", regul_way_prefixes[total->longest.way], regul_reason_of(total)->label);
}

static void print_not_carried(FILE *out, enum regul_way way, const char *cause)
{
    if (cause)
        text_wrap(
            out, INDENT, INDENT,
            text_format("Not %scarried, because %s.", way == REGUL_WAY_CARRY ? "always " : "", cause).text);
}

static void print_figures(FILE *out, const struct regul_region_total *total)
{
    const struct regul_region_stats *entry = &total->longest;
    struct text calls = total->calls < UINT64_C(10000000000) ? text_format("%" PRIu64, total->calls)
                                                             : text_format("%.2e", (double)total->calls);
    const char *basis = entry->predicted ? "predicted" : entry->rough ? "roughly" : "measured";
    struct text speedup = text_format("%.*f %s", entry->speedup < 99 ? 2 : 0, entry->speedup, basis);
    struct text cores =
        text_format(entry->full_cores < 100 ? "%d of %d" : "%d/%d", entry->cores, entry->full_cores);
    fprintf(out, ROW, calls.text, duration(total->time_ns).text,
            entry->speedup > 0 ? speedup.text : "unknown", cores.text, why(total).text);
}

/* Regions that ran the same way for the same reasons. */
struct group {
    enum regul_way way;
    struct text why;
    const char *not_carried;
    size_t count;
    int64_t time_ns;
};

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static int longest_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return (a->time_ns < b->time_ns) - (a->time_ns > b->time_ns);
}

static void print_groups(FILE *out, struct regul_region_total *const *regions, size_t count)
{
    struct group *groups = heap_alloc(count, sizeof *groups), *end = groups;
    for (size_t i = 0; i < count; i++) {
        struct group own = {.way = regions[i]->longest.way,
                            .why = why(regions[i]),
                            .not_carried = regul_why_not_carried(regions[i])};
        struct group *group = groups;
        while (group < end &&
               !(same_text(group->why.text, own.why.text) && same_text(group->not_carried, own.not_carried)))
            group++;
        if (group == end)
            *end++ = own;
        group->count++;
        group->time_ns += regions[i]->time_ns;
    }
    qsort(groups, end - groups, sizeof *groups, longest_first);
    for (const struct group *group = groups; group < end; group++) {
        fprintf(out, "%10s %9s  %-25s %s\n", "", duration(group->time_ns).text,
                text_count(group->count, "region", "regions").text, group->why.text);
        print_not_carried(out, group->way, group->not_carried);
    }
    free(groups);
}

static void print_table(FILE *out, const struct regul_totals *totals, int64_t elapsed_ns)
{
    struct text processes = text_format(" in %d processes", totals->processes);
    bool limited = totals->quota > 0 && totals->quota <= totals->usable_cores;
    struct text quota = text_format(" with a quota of %.3g", totals->quota);
    regul_summary_say(out, "%s%s took %s in a run of %s, on %s%s.",
                      text_count(totals->region_count, "region", "regions").text,
                      totals->processes > 1 ? processes.text : "", duration(totals->time_ns).text,
                      duration(elapsed_ns).text,
                      text_count(totals->usable_cores, "usable core", "usable cores").text,
                      limited ? quota.text : "");
    fprintf(out, ROW, "Calls", "Time", "Speedup", "Cores", "Why");
    size_t shown = MIN(totals->region_count, SHOWN_REGIONS), rest = totals->region_count - shown;
    int64_t rest_ns = totals->time_ns;
    struct region_namer namer = {0};
    for (size_t i = 0; i < shown; i++) {
        print_name(out, &namer, totals->regions[i]);
        print_figures(out, totals->regions[i]);
        print_not_carried(out, totals->regions[i]->longest.way, regul_why_not_carried(totals->regions[i]));
        rest_ns -= totals->regions[i]->time_ns;
    }
    region_namer_close(&namer);
    if (rest) {
        fprintf(out, "and %s, which took %s\n", text_count(rest, "more region", "more regions").text,
                duration(rest_ns).text);
        print_groups(out, totals->regions + shown, rest);
    }
}

void regul_summary_regions(FILE *out, const struct regul_totals *totals, int64_t elapsed_ns)
{
    if (totals->region_count)
        print_table(out, totals, elapsed_ns);
    for (int i = 0; i < totals->note_count; i++)
        regul_summary_say(out, "note: %s", totals->notes[i]);
    if (totals->notes_left_out)
        regul_summary_say(out, "and %s.", text_count(totals->notes_left_out, "more note", "more notes").text);
}
