#include "report/output/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/run/heap.h"
#include "report/run/text.h"

#define DIFF_VERSION 1
#define FIRST_PLACES 6

static const char *const sides[] = {"before", "after"};

/* A region with all that is within it, an MPI call or a piece of serial code, over all its call paths. */
struct place {
    const json_t *path;
    int side;
    double seconds, core_seconds;
    const char *cause;
};

static bool is_kind(const json_t *path, const char *kind)
{
    return strcmp(text_in(path, "kind"), kind) == 0;
}

/* Ignores the program's name, the source's folder and the line, since they change between builds. */
static int by_name(const json_t *a, const json_t *b)
{
    int order = strcmp(text_in(a, "kind"), text_in(b, "kind"));
    if (order || is_kind(a, "program"))
        return order;
    order = strcmp(text_in(a, "name"), text_in(b, "name"));
    return order ? order : strcmp(basename(text_in(a, "file")), basename(text_in(b, "file")));
}

static int by_place(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    int order = by_name(a->path, b->path);
    if (!order)
        order = a->side - b->side;
    double lines = number_in(a->path, "line") - number_in(b->path, "line");
    return order ? order : (lines > 0) - (lines < 0);
}

/* Fills one place for each path. A path within a region adds to the region's place, and its own stays
 * empty. */
static void find_places(const json_t *report, int side, struct place *places)
{
    const json_t *paths = json_object_get(report, "paths");
    size_t i, *owners = heap_alloc(json_array_size(paths), sizeof *owners);
    json_t *item;
    json_array_foreach (paths, i, item) {
        const json_t *parent = json_object_get(item, "parent");
        size_t above = json_is_integer(parent) ? owners[json_integer_value(parent)] : i;
        owners[i] = above != i && is_kind(places[above].path, "region") ? above : i;
        places[i] = (struct place){.path = owners[i] == i ? item : NULL, .side = side};
        places[owners[i]].seconds += number_in(item, "seconds");
    }
    json_array_foreach (json_object_get(report, "findings"), i, item) {
        struct place *place = &places[owners[(size_t)number_in(item, "path")]];
        place->core_seconds += number_in(item, "core_seconds");
        place->cause = place->cause ? place->cause : text_in(item, "cause");
    }
    free(owners);
}

/* Sorts them and merges equals. Returns how many are left. */
static size_t merge_places(struct place *places, size_t count)
{
    size_t kept = 0, merged = 0;
    for (size_t i = 0; i < count; i++)
        if (places[i].path)
            places[kept++] = places[i];
    qsort(places, kept, sizeof *places, by_place);
    for (size_t i = 0; i < kept; i++) {
        if (!merged || by_place(&places[merged - 1], &places[i]) != 0) {
            places[merged++] = places[i];
            continue;
        }
        struct place *same = &places[merged - 1];
        same->cause = places[i].core_seconds > same->core_seconds ? places[i].cause : same->cause;
        same->seconds += places[i].seconds;
        same->core_seconds += places[i].core_seconds;
    }
    return merged;
}

static json_t *describe_side(const struct place *place)
{
    return place ? json_pack("{sO sf sf ss?}", "line", json_object_get(place->path, "line"), "seconds",
                             place->seconds, "core_seconds", place->core_seconds, "cause", place->cause)
                 : json_null();
}

static json_t *describe_pair(const struct place *before, const struct place *after)
{
    const json_t *path = (after ? after : before)->path;
    return json_pack("{ss ss ss sO sf so so}", "kind", text_in(path, "kind"), "name", text_in(path, "name"),
                     "file", text_in(path, "file"), "line", json_object_get(path, "line"), "change",
                     (after ? after->seconds : 0) - (before ? before->seconds : 0), "before",
                     describe_side(before), "after", describe_side(after));
}

static int by_change(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    double difference = fabs(number_in(b, "change")) - fabs(number_in(a, "change"));
    return difference != 0 ? (difference > 0) - (difference < 0) : by_name(a, b);
}

/* Pairs the places of one name in the order of their lines. If their counts differ, equal lines go first. */
static json_t *pair_places(const struct place *places, size_t count)
{
    json_t *pairs = json_array();
    for (const struct place *before = places, *end = places; before < places + count; before = end) {
        const struct place *middle = before;
        for (; end < places + count && by_name(end->path, before->path) == 0; end++)
            middle += end->side == 0;
        for (const struct place *after = middle; before < middle || after < end;) {
            ptrdiff_t surplus = (middle - before) - (end - after);
            bool both = before < middle && after < end &&
                        (surplus == 0 || number_in(before->path, "line") == number_in(after->path, "line"));
            const struct place *left = both || surplus > 0 ? before++ : NULL;
            json_array_append_new(pairs, describe_pair(left, both || !left ? after++ : NULL));
        }
    }
    return json_sorted(pairs, by_change);
}

static json_t *describe_run(const json_t *report)
{
    static const char *const copied[] = {"source",         "command", "partial",   "seconds",
                                         "thread_seconds", "uses",    "efficiency"};
    json_t *run =
        json_pack("{sI}", "threads", (json_int_t)json_array_size(json_object_get(report, "threads")));
    for (size_t i = 0; i < REGUL_COUNT(copied); i++)
        json_object_set(run, copied[i], json_object_get(report, copied[i]));
    return run;
}

json_t *diff_make(const json_t *before, const json_t *after)
{
    size_t first = json_array_size(json_object_get(before, "paths"));
    size_t count = first + json_array_size(json_object_get(after, "paths"));
    struct place *places = heap_alloc(count, sizeof *places);
    find_places(before, 0, places);
    find_places(after, 1, places + first);
    json_t *diff = json_pack("{ss si so so so}", "format", "regul diff", "version", DIFF_VERSION, "before",
                             describe_run(before), "after", describe_run(after), "places",
                             pair_places(places, merge_places(places, count)));
    free(places);
    return diff;
}

static void write_row(FILE *out, const char *label, const char *before, const char *after, const char *change)
{
    int padding = TEXT_WIDTH - 33 - text_characters(label);
    fprintf(out, "%s%*s%11s%11s%*s\n", label, padding, "", before, after, *change ? 11 : 0, change);
}

static struct text time_of(const json_t *side)
{
    return json_is_object(side) ? text_time(number_in(side, "seconds")) : text_format("-");
}

static void write_times(FILE *out, const char *label, const json_t *before, const json_t *after)
{
    double change = number_in(after, "seconds") - number_in(before, "seconds");
    write_row(out, label, time_of(before).text, time_of(after).text,
              text_format("%s%s", change > 0 ? "+" : "", text_time(change).text).text);
}

static void write_overview(FILE *out, const json_t *before, const json_t *after)
{
    write_row(out, "", "Before", "After", "Change");
    double was = number_in(before, "seconds"), is = number_in(after, "seconds");
    write_times(out, was > 0 ? text_format("Run time (%+.1f%%)", 100 * (is / was - 1)).text : "Run time",
                before, after);
    write_row(out, "Threads", text_format("%.0f", number_in(before, "threads")).text,
              text_format("%.0f", number_in(after, "threads")).text, "");
    write_row(out, "Parallel efficiency",
              text_percent(number_in(json_object_get(before, "efficiency"), "parallel"), 1).text,
              text_percent(number_in(json_object_get(after, "efficiency"), "parallel"), 1).text, "");
    size_t i;
    json_t *use;
    json_array_foreach (json_object_get(before, "uses"), i, use) {
        const json_t *later = json_array_get(json_object_get(after, "uses"), i);
        if (number_in(use, "seconds") > 0.01 * number_in(before, "thread_seconds") ||
            number_in(later, "seconds") > 0.01 * number_in(after, "thread_seconds"))
            write_times(out, text_format("%s, all threads", text_in(use, "title")).text, use, later);
    }
}

static struct text cause_change(const json_t *place)
{
    const char *was = text_in(json_object_get(place, "before"), "cause");
    const char *is = text_in(json_object_get(place, "after"), "cause");
    if (strcmp(was, is) == 0)
        return text_format("%s%s%s", *is ? " (" : "", is, *is ? ")" : "");
    return *is ? text_format(" (now %s)", is) : text_format(" (was %s)", was);
}

void diff_write_text(FILE *out, const json_t *diff, bool all)
{
    for (size_t side = 0; side < REGUL_COUNT(sides); side++) {
        const json_t *run = json_object_get(diff, sides[side]);
        fprintf(out, "%-8s%s%s\n", side ? "After:" : "Before:", text_shorten(text_in(run, "source"), 60).text,
                json_is_true(json_object_get(run, "partial")) ? " (partial)" : "");
    }
    write_overview(out, json_object_get(diff, "before"), json_object_get(diff, "after"));
    fputs("\nRun time by place\n", out);
    const json_t *places = json_object_get(diff, "places");
    size_t count = json_array_size(places), shown = all ? count : MIN(count, FIRST_PLACES);
    for (size_t i = 0; i < shown; i++) {
        const json_t *place = json_array_get(places, i);
        struct text cause = cause_change(place);
        struct text name = text_place(place, TEXT_WIDTH - 33 - (int)strlen(cause.text));
        write_times(out, text_format("%s%s", name.text, cause.text).text, json_object_get(place, "before"),
                    json_object_get(place, "after"));
    }
    if (shown < count)
        fprintf(out, "--all shows all %zu.\n", count);
}
