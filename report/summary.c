#include "report/summary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "libregul/message.h"
#include "libregul/settings.h"
#include "libregul/util.h"
#include "report/symbols.h"
#include "report/words.h"

#define SHOWN_REGIONS 10
#define ROW "%10s %9s  %-15s %-9s %s\n"

const char *const regul_way_words[REGUL_WAY_COUNT] = {
    [REGUL_WAY_PARALLEL] = "",
    [REGUL_WAY_TURNS] = "turns: ",
    [REGUL_WAY_CARRY] = "carry: ",
    [REGUL_WAY_SHRINK] = "shrunk: ",
};

const char *const regul_reason_words[REGUL_WHY_COUNT] = {
    [REGUL_WHY_UNJUDGED] = "no clear verdict yet",
    [REGUL_WHY_SCALES] = "every core pays",
    [REGUL_WHY_FASTER] = "no slower when folded",
    [REGUL_WHY_LOW_GAIN] = "gains under --min-gain",
    [REGUL_WHY_MAX_SLOWDOWN] = "kept by --max-slowdown",
    [REGUL_WHY_LIMIT] = "quota, Slurm or daemon",
    [REGUL_WHY_PINNED] = "set by --cores",
    [REGUL_WHY_OBSERVED] = "only observed",
    [REGUL_WHY_ONE_THREAD] = "its team is one thread",
    [REGUL_WHY_ONE_CORE] = "only one core is usable",
    [REGUL_WHY_BOUND] = "active waiting is set",
    [REGUL_WHY_EXEMPT] = "exempt, or switched off",
    [REGUL_WHY_CROWD] = "others want the cores",
    [REGUL_WHY_MIXED] = "varies with the call",
    [REGUL_WHY_SPINS] = "cannot stop its spinning",
    [REGUL_WHY_REFUSED] = "kernel refused to pin it",
};

void regul_summary_say(FILE *out, const char *format, ...)
{
    char sentence[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    words_wrap(out, "regul: ", "       ", regul_printable(sentence));
}

struct cell {
    char text[24];
};

static struct cell duration(int64_t time_ns)
{
    struct cell cell;
    double seconds = (double)time_ns / REGUL_SECOND;
    if (seconds < 0.1)
        snprintf(cell.text, sizeof cell.text, "%.2f ms", seconds * 1000);
    else if (seconds < 1e5)
        snprintf(cell.text, sizeof cell.text, "%.*f s", seconds < 1000 ? 2 : 0, seconds);
    else
        snprintf(cell.text, sizeof cell.text, "%.0f h", seconds / 3600);
    return cell;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_name(FILE *out, const struct regul_region_total *total)
{
    if (!total->object[0]) {
        fputs("all regions beyond the number that regul tells apart\n", out);
        return;
    }
    struct regul_place place;
    regul_find_place(total->object, total->offset, &place);
    struct words whole =
        words_format("%s+0x%" PRIx64, words_shorten(basename(total->object), 200).text, total->offset);
    struct words address = words_shorten(whole.text, WORDS_WIDTH - 2), file = words_shorten(place.file, 30);
    struct words source =
        words_shorten(place.function, WORDS_WIDTH - (place.line ? (int)strlen(file.text) + 12 : 0));
    if (place.line)
        source = words_format("%s%s%s:%d", source.text, source.text[0] ? " at " : "", file.text, place.line);
    if (!source.text[0])
        fprintf(out, "%s\n", address.text);
    else
        fprintf(out, "%s%c(%s)\n", source.text,
                strlen(source.text) + strlen(address.text) + 3 > WORDS_WIDTH ? '\n' : ' ', address.text);
}

static void print_figures(FILE *out, const struct regul_region_total *total)
{
    const struct regul_ledger_region *entry = &total->longest;
    char calls[24], speedup[64] = "unknown", cores[24], why[64];
    if (total->calls < UINT64_C(10000000000))
        snprintf(calls, sizeof calls, "%" PRIu64, total->calls);
    else
        snprintf(calls, sizeof calls, "%.2e", (double)total->calls);
    if (entry->speedup > 0)
        snprintf(speedup, sizeof speedup, "%.*f %s", entry->speedup < 99 ? 2 : 0, entry->speedup,
                 entry->estimator == REGUL_ESTIMATOR_MODEL ? "predicted"
                 : entry->rough                            ? "roughly"
                                                           : "measured");
    snprintf(cores, sizeof cores, entry->full_cores < 100 ? "%d of %d" : "%d/%d", entry->cores,
             entry->full_cores);
    snprintf(why, sizeof why, "%s%s", regul_way_words[entry->way], regul_reason_words[entry->reason]);
    fprintf(out, ROW, calls, duration(total->time_ns).text, speedup, cores, why);
}

static void print_table(FILE *out, const struct regul_totals *totals, int64_t elapsed_ns)
{
    char processes[32] = "";
    if (totals->processes > 1)
        snprintf(processes, sizeof processes, " in %d processes", totals->processes);
    regul_summary_say(out, "%zu region%s%s took %s in a run of %s, on %d usable core%s.",
                      totals->region_count, plural(totals->region_count), processes,
                      duration(totals->time_ns).text, duration(elapsed_ns).text, totals->usable_cores,
                      plural(totals->usable_cores));
    fprintf(out, ROW, "Calls", "Time", "Speedup", "Cores", "Why");
    size_t shown = MIN(totals->region_count, SHOWN_REGIONS), rest = totals->region_count - shown;
    int64_t rest_ns = totals->time_ns;
    for (size_t i = 0; i < shown; i++) {
        print_name(out, totals->regions[i]);
        print_figures(out, totals->regions[i]);
        rest_ns -= totals->regions[i]->time_ns;
    }
    if (rest)
        fprintf(out, "and %zu more region%s, which took %s\n", rest, plural(rest), duration(rest_ns).text);
}

void regul_summary_regions(FILE *out, const struct regul_totals *totals, int64_t elapsed_ns)
{
    if (totals->region_count)
        print_table(out, totals, elapsed_ns);
    for (int i = 0; i < totals->note_count; i++)
        regul_summary_say(out, "note: %s", totals->notes[i]);
    if (totals->notes_left_out)
        regul_summary_say(out, "and %d more note%s.", totals->notes_left_out, plural(totals->notes_left_out));
}
