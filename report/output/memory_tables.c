#include "report/output/memory_tables.h"

#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/util.h"
#include "report/run/json_values.h"

#define LEAST_SHOWN_SHARE 0.005

struct layout {
    const json_t *profile;
    json_t *tables, *table;
    size_t most_rows;
    char rank[32]; /* the prefix of each title, if there are several ranks */
};

struct string {
    char text[1400]; /* a name made of many callers does not fit a struct text */
};

__attribute__((format(printf, 1, 2))) static struct string string(const char *format, ...)
{
    struct string made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    regul_printable(made.text);
    return made;
}

/* Returns the item of the profile's list whose index is in the object's field. */
static const json_t *entry(const struct layout *layout, const char *list, const json_t *object,
                           const char *key)
{
    return json_array_get(json_object_get(layout->profile, list), integer_in(object, key));
}

static struct string size_text(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1000 && unit + 1 < REGUL_COUNT(units); unit++)
        bytes /= 1024;
    return string("%.*f %s", unit && bytes < 100, bytes, units[unit]);
}

static struct string percent_text(double part, double whole)
{
    return whole > 0 ? string("%.0f%%", 100 * part / whole) : string("-");
}

static struct string structure_text(const json_t *structure)
{
    const char *kind = text_in(structure, "kind"), *name = text_in(structure, "name");
    return strcmp(kind, "stack") == 0 || strcmp(kind, "other") == 0 ? string("%s", name)
                                                                    : string("%s %s", kind, name);
}

static struct string region_text(const json_t *region)
{
    return number_in(region, "line") > 0 ? string("%s (%s:%.0f)", text_in(region, "name"),
                                                  text_in(region, "file"), number_in(region, "line"))
                                         : string("%s", text_in(region, "name"));
}

static struct string short_region_text(const struct layout *layout, const json_t *referrer)
{
    const json_t *region = entry(layout, "regions", referrer, "region");
    return number_in(region, "line") > 0
               ? string("%s:%.0f", text_in(region, "name"), number_in(region, "line"))
               : region_text(region);
}

static void begin_table(struct layout *layout, struct string title, json_t *columns, int texts)
{
    layout->table = json_pack("{ss s[] so si s[]}", "title", string("%s%s", layout->rank, title.text).text,
                              "notes", "columns", columns, "texts", texts, "rows");
    json_array_append_new(layout->tables, layout->table);
}

static void add_note(struct layout *layout, struct string note)
{
    json_array_append_new(json_object_get(layout->table, "notes"), json_string(note.text));
}

static void add_row(struct layout *layout, const struct string *cells)
{
    json_t *row = json_array();
    for (size_t i = 0; i < json_array_size(json_object_get(layout->table, "columns")); i++)
        json_array_append_new(row, json_string(cells[i].text));
    json_array_append_new(json_object_get(layout->table, "rows"), row);
}

static void add_to(json_t *sums, struct string key, double amount)
{
    json_object_set_new(sums, key.text, json_real(number_in(sums, key.text) + amount));
}

/* Names the one key that has nearly all, or the largest two with their shares. */
static struct string leaders_text(json_t *sums, const char *plural)
{
    const char *key, *first = "-", *second = "";
    double total = 0;
    json_t *value;
    json_object_foreach (sums, key, value) {
        total += json_number_value(value);
        if (json_number_value(value) > number_in(sums, first))
            second = first, first = key;
        else if (json_number_value(value) > number_in(sums, second))
            second = key;
    }
    double most = number_in(sums, first), next = number_in(sums, second);
    if (most >= 0.99 * total)
        return string("%s", first);
    if (plural && (most + next < 0.9 * total || most < 0.6 * total))
        return string("%zu %s", json_object_size(sums), plural);
    return string("%s: %s, %s: %s", first, percent_text(most, total).text, second,
                  percent_text(next, total).text);
}

struct touchers {
    struct string threads, nodes, regions;
};

static struct touchers find_touchers(const struct layout *layout, const json_t *structure)
{
    json_t *threads = json_object(), *nodes = json_object(), *regions = json_object(), *touch;
    size_t i;
    json_array_foreach (json_object_get(structure, "first_touches"), i, touch) {
        double bytes = number_in(touch, "bytes"), thread = number_in(touch, "thread");
        add_to(threads, thread < 0 ? string("p%.0f", -thread) : string("%.0f", thread), bytes);
        add_to(nodes,
               json_is_integer(json_object_get(touch, "node")) ? string("%.0f", number_in(touch, "node"))
                                                               : string("?"),
               bytes);
        add_to(regions, short_region_text(layout, touch), bytes);
    }
    struct touchers found = {leaders_text(threads, "threads"),
                             leaders_text(nodes, json_object_size(nodes) > 2 ? "nodes" : NULL),
                             leaders_text(regions, NULL)};
    json_decref(threads);
    json_decref(nodes);
    json_decref(regions);
    return found;
}

static void add_first_touches(struct layout *layout)
{
    const json_t *structures = json_object_get(layout->profile, "structures"), *structure;
    double largest = number_in(json_array_get(structures, 0), "touched_bytes");
    size_t i, flagged = 0;
    begin_table(layout, string("First touches (%.0f page faults)", number_in(layout->profile, "faults")),
                json_pack("[sssss]", "touched", "thread", "node", "region", "structure"), 4);
    json_array_foreach (structures, i, structure) {
        double bytes = number_in(structure, "touched_bytes");
        struct touchers by = find_touchers(layout, structure);
        if (i < layout->most_rows && bytes > 0 &&
            (bytes >= LEAST_SHOWN_SHARE * largest || number_in(structure, "threads_using") > 1))
            add_row(layout, (struct string[]){size_text(bytes), by.threads, by.nodes, by.regions,
                                              structure_text(structure)});
        if (json_is_true(json_object_get(structure, "one_initialises_many_use")) &&
            flagged++ < layout->most_rows)
            add_note(layout, string("One thread initialises %s, and %.0f threads use it.",
                                    structure_text(structure).text, number_in(structure, "threads_using")));
    }
    if (flagged)
        add_note(
            layout,
            string("A page lies on the NUMA node of the thread that touches it first. Initialise such an "
                   "array in a parallel loop that is divided like the loops that use it."));
}

static void add_use(struct layout *layout, const json_t *use, bool hardware)
{
    double reads = number_in(use, "reads"), samples = reads + number_in(use, "writes"),
           remote = number_in(use, "remote");
    struct string cells[8] = {percent_text(number_in(use, "share"), 1), string("%.0f", samples),
                              percent_text(samples - reads, samples),
                              string("%.0f", number_in(use, "threads"))};
    size_t count = 4;
    if (number_in(layout->profile, "nodes") > 1)
        cells[count++] = percent_text(remote, remote + number_in(use, "local"));
    if (hardware)
        cells[count++] = leaders_text(json_object_get(use, "levels"), NULL);
    cells[count] = structure_text(entry(layout, "structures", use, "structure"));
    add_row(layout, cells);
}

static void add_region(struct layout *layout, const json_t *region)
{
    bool hardware = strcmp(text_in(layout->profile, "source"), "clock") != 0;
    double samples = number_in(region, "samples"), cycles = number_in(region, "latency_cycles");
    json_t *columns = json_pack("[ssss s* s* s]", cycles > 0 ? "latency" : "share", "samples", "writes",
                                "threads", number_in(layout->profile, "nodes") > 1 ? "remote" : NULL,
                                hardware ? "served by" : NULL, "structure");
    struct string basis = !hardware ? string("%.0f clock samples, an estimate", samples)
                          : cycles > 0
                              ? string("%.0f samples, mean latency %.0f cycles", samples, cycles / samples)
                              : string("%.0f samples without a latency", samples);
    begin_table(layout,
                string("%s%s: %s", json_is_true(json_object_get(region, "parallel")) ? "Use in " : "Use ",
                       region_text(region).text, basis.text),
                columns, 1 + hardware);
    const json_t *uses = json_object_get(region, "uses");
    for (size_t i = 0; i < json_array_size(uses) && i < layout->most_rows; i++)
        add_use(layout, json_array_get(uses, i), hardware);
}

static void add_lines(struct layout *layout)
{
    const json_t *lines = json_object_get(layout->profile, "lines");
    if (json_array_size(lines) == 0)
        return;
    begin_table(layout, string("Cache lines that several threads write"),
                json_pack("[ssssss]", "samples", "threads", "offset", "words", "region", "structure"), 3);
    bool apart = false;
    for (size_t i = 0; i < json_array_size(lines) && i < layout->most_rows; i++) {
        const json_t *line = json_array_get(lines, i);
        bool same = strcmp(text_in(line, "sharing"), "true") == 0;
        apart |= !same;
        add_row(layout,
                (struct string[]){string("%.0f", number_in(line, "writes")),
                                  string("%.0f", number_in(line, "threads")),
                                  string("%.0f", number_in(line, "offset")),
                                  string("%s", same ? "same" : "different"), short_region_text(layout, line),
                                  structure_text(entry(layout, "structures", line, "structure"))});
    }
    if (apart)
        add_note(
            layout,
            string("Writes to different words are false sharing: keep each thread's data 64 bytes apart."));
}

static void add_profile(struct layout *layout)
{
    size_t i, left_out = 0;
    const json_t *item;
    json_array_foreach (json_object_get(layout->profile, "regions"), i, item) {
        if (number_in(item, "samples") > 0 && i < layout->most_rows)
            add_region(layout, item);
        else
            left_out += number_in(item, "samples") > 0;
    }
    add_lines(layout);
    add_first_touches(layout);
    const json_t *notes = json_object_get(layout->profile, "notes");
    if (json_array_size(notes) || left_out)
        begin_table(layout, string("Limits of this profile"), json_array(), 0);
    json_array_foreach (notes, i, item)
        if (json_is_string(item))
            add_note(layout, string("%s", json_string_value(item)));
    if (left_out)
        add_note(layout, string("Regions with less use, which are not shown: %zu.", left_out));
}

json_t *regul_memory_tables(const json_t *profiles, size_t most_rows)
{
    struct layout layout = {.tables = json_array(), .most_rows = most_rows};
    size_t i;
    json_array_foreach (profiles, i, layout.profile) {
        if (json_array_size(profiles) > 1 || number_in(layout.profile, "rank") > 0)
            snprintf(layout.rank, sizeof layout.rank, "Rank %.0f. ", number_in(layout.profile, "rank"));
        add_profile(&layout);
    }
    return layout.tables;
}
