#include "report/output/cubex_anchor.h"

#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "report/run/cube.h"

/* The paradigms and roles are the words that Cube's tools know from Score-P. A label tells a construct from
 * the function that it is named after. */
static const struct region_kind {
    const char *paradigm, *role, *label;
} region_kinds[PATH_KINDS + 1] = {
    [PATH_PROGRAM] = {"measurement", "artificial"},
    [PATH_FUNCTION] = {"compiler", "function"},
    [PATH_PHASE] = {"user", "code"},
    [PATH_REGION] = {"openmp", "parallel", "parallel "},
    [PATH_BARRIER] = {"openmp", "barrier"},
    [PATH_IMPLICIT_BARRIER] = {"openmp", "implicit barrier"},
    [PATH_CRITICAL] = {"openmp", "critical"},
    [PATH_LOCK] = {"openmp", "wrapper"},
    [PATH_ORDERED] = {"openmp", "ordered"},
    [PATH_TASK] = {"openmp", "task"},
    [PATH_TASK_WAIT] = {"openmp", "task wait"},
    [PATH_OPENMP] = {"openmp", "wrapper"},
    [PATH_MPI] = {"mpi", "function"},
    [PATH_FLUSH] = {"measurement", "artificial"},
};

/* A report's text is printable UTF-8, of which XML forbids only U+FFFE and U+FFFF. Cube 4.4 garbles all that
 * is not ASCII, so the one such character in regul's own titles is replaced too. */
static void put_text(FILE *out, const char *text)
{
    static const char *const escapes[][2] = {{"&", "&amp;"},   {"<", "&lt;"},         {">", "&gt;"},
                                             {"\"", "&quot;"}, {"\xef\xbf\xbe", "?"}, {"\xef\xbf\xbf", "?"},
                                             {"×", "x"}};
    while (*text) {
        size_t i = 0;
        while (i < REGUL_COUNT(escapes) && !text_begins(text, escapes[i][0]))
            i++;
        if (i < REGUL_COUNT(escapes)) {
            fputs(escapes[i][1], out);
            text += strlen(escapes[i][0]);
        } else {
            putc(*text++, out);
        }
    }
}

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    put_text(out, text);
    fprintf(out, "</%s>\n", tag);
}

static void put_attribute(FILE *out, const char *key, const char *value)
{
    fprintf(out, "<attr key=\"%s\" value=\"", key);
    put_text(out, value);
    fputs("\"/>\n", out);
}

/* Follows the start tag of a tree's element at this depth. next_depth is 0 if it is the last. */
static void close_elements(FILE *out, const char *tag, size_t depth, size_t next_depth)
{
    for (size_t open = depth + 1; open > next_depth; open--)
        fprintf(out, "</%s>\n", tag);
}

static void put_metrics(FILE *out, const struct cubex_layout *layout)
{
    fputs("<metrics>\n", out);
    for (size_t id = 0; id < layout->metrics.count; id++) {
        const struct cubex_metric *metric = &layout->metrics.at[id];
        bool is_time = cubex_is_time(metric);
        fprintf(out, "<metric id=\"%zu\" type=\"EXCLUSIVE\">\n", id);
        put_element(out, "disp_name", metric->title);
        put_element(out, "uniq_name", metric->key.text);
        put_element(out, "dtype", is_time ? "DOUBLE" : "INT64");
        put_element(out, "uom", is_time ? "sec" : strcmp(metric->unit, "count") == 0 ? "occ" : metric->unit);
        put_element(out, "url", "");
        put_element(out, "descr", metric->meaning);
        close_elements(out, "metric", metric->depth, id + 1 < layout->metrics.count ? metric[1].depth : 0);
    }
    fputs("</metrics>\n", out);
}

/* Extra-P knows a call path only by its names, so a construct's name includes its line. In a trace from
 * Score-P it does so already. */
static char *region_name(const json_t *path, enum path_kind kind)
{
    const char *name = text_in(path, "name"), *label = region_kinds[kind].label;
    int line = (int)integer_in(path, "line");
    if (strstr(name, " @") || kind == PATH_FUNCTION)
        return heap_format("%s", name);
    return heap_format("%s%s%s", label ? label : "", name,
                       line > 0 ? text_format(" @%s:%d", basename(text_in(path, "file")), line).text : "");
}

static void put_region(FILE *out, const json_t *path, size_t id)
{
    enum path_kind kind = path_kind_named(text_in(path, "kind"));
    const struct region_kind *words = &region_kinds[kind];
    int line = integer_in(path, "line") > 0 ? (int)integer_in(path, "line") : -1;
    char *name = region_name(path, kind);
    fprintf(out, "<region id=\"%zu\" mod=\"", id);
    put_text(out, text_in(path, "file"));
    fprintf(out, "\" begin=\"%d\" end=\"%d\">\n", line, line);
    put_element(out, "name", name);
    put_element(out, "mangled_name", text_in(path, "name"));
    put_element(out, "paradigm", words->paradigm ? words->paradigm : "unknown");
    put_element(out, "role", words->role ? words->role : "unknown");
    put_element(out, "url", "");
    put_element(out, "descr", "");
    fputs("</region>\n", out);
    free(name);
}

/* Cube calls a site a region. Paths that end at one site share it, so that the flat view adds them up. */
static size_t define_region(FILE *out, const json_t *path, json_t *ids)
{
    char *site = heap_format("%s\n%s\n%s\n%d", text_in(path, "kind"), text_in(path, "name"),
                             text_in(path, "file"), (int)integer_in(path, "line"));
    if (!json_object_get(ids, site)) {
        size_t id = json_object_size(ids);
        put_region(out, path, id);
        json_object_set_new(ids, site, json_integer((json_int_t)id));
    }
    size_t id = integer_in(ids, site);
    free(site);
    return id;
}

static void put_program(FILE *out, const struct cubex_layout *layout)
{
    size_t *regions = heap_alloc(layout->paths.count, sizeof *regions);
    json_t *ids = json_object();
    fputs("<program>\n", out);
    for (size_t id = 0; id < layout->paths.count; id++)
        regions[id] = define_region(out, layout->paths.at[id].path, ids);
    for (size_t id = 0; id < layout->paths.count; id++) {
        const struct cubex_path *path = &layout->paths.at[id];
        fprintf(out, "<cnode id=\"%zu\" calleeId=\"%zu\">\n", id, regions[id]);
        close_elements(out, "cnode", path->depth, id + 1 < layout->paths.count ? path[1].depth : 0);
    }
    fputs("</program>\n", out);
    json_decref(ids);
    free(regions);
}

static void open_system_node(FILE *out, size_t id, const char *name, const char *class)
{
    fprintf(out, "<systemtreenode Id=\"%zu\">\n", id);
    put_element(out, "name", name);
    put_element(out, "class", class);
}

static void open_location(FILE *out, const char *tag, size_t id, const char *name, int rank, const char *type)
{
    fprintf(out, "<%s Id=\"%zu\">\n", tag, id);
    put_element(out, "name", name);
    fprintf(out, "<rank>%d</rank>\n<type>%s</type>\n", rank, type);
}

/* Cube compares two runs only if their processes have the same names, so a name must not contain the pid. */
static void open_process(FILE *out, const json_t *process, size_t id)
{
    int rank = (int)integer_in(process, "rank");
    struct text name = json_is_true(json_object_get(process, "mpi")) ? text_format("rank %d", rank)
                                                                     : text_format("process %zu", id);
    open_location(out, "locationgroup", id, name.text, rank, "process");
}

static bool same_host(const json_t *process, const json_t *other)
{
    return other && strcmp(text_in(process, "host"), text_in(other, "host")) == 0;
}

static void put_system_tree(FILE *out, const struct cubex_layout *layout)
{
    size_t nodes = 0, processes = 0;
    open_system_node(out, nodes++, "machine", "machine");
    for (size_t id = 0; id < layout->threads.count; id++) {
        const struct cubex_thread *thread = &layout->threads.at[id];
        const json_t *process = thread->process, *before = id ? thread[-1].process : NULL;
        const json_t *after = id + 1 < layout->threads.count ? thread[1].process : NULL;
        if (!same_host(process, before))
            open_system_node(out, nodes++, text_in(process, "host"), "node");
        if (process != before)
            open_process(out, process, processes++);
        open_location(out, "location", id, text_format("thread %d", thread->number).text, thread->number,
                      "thread");
        fputs("</location>\n", out);
        if (process != after)
            fputs("</locationgroup>\n", out);
        if (!same_host(process, after))
            fputs("</systemtreenode>\n", out);
    }
    fputs("</systemtreenode>\n", out);
}

static int element(const json_t *numbers, int index)
{
    return (int)json_integer_value(json_array_get(numbers, index));
}

/* Cube places threads and not processes, so the threads of a rank get an axis of their own. */
static void put_topology(FILE *out, const struct cubex_layout *layout, const json_t *sizes)
{
    int axes = CUBE_AXES, threads = 1;
    while (axes > 1 && element(sizes, axes - 1) == 1)
        axes--;
    for (size_t id = 0; id < layout->threads.count; id++)
        if (json_is_array(json_object_get(layout->threads.at[id].process, "coordinates")))
            threads = MAX(threads, layout->threads.at[id].number + 1);
    fprintf(out, "<cart name=\"Cartesian communicator\" ndims=\"%d\">\n", axes + (threads > 1));
    for (int axis = 0; axis < axes; axis++)
        fprintf(out, "<dim name=\"%c\" size=\"%d\" periodic=\"false\"/>\n", 'X' + axis, element(sizes, axis));
    if (threads > 1)
        fprintf(out, "<dim name=\"Thread\" size=\"%d\" periodic=\"false\"/>\n", threads);
    for (size_t id = 0; id < layout->threads.count; id++) {
        const json_t *coordinates = json_object_get(layout->threads.at[id].process, "coordinates");
        if (!json_is_array(coordinates))
            continue;
        fprintf(out, "<coord locId=\"%zu\">", id);
        for (int axis = 0; axis < axes; axis++)
            fprintf(out, "%s%d", axis ? " " : "", element(coordinates, axis));
        if (threads > 1)
            fprintf(out, " %d", layout->threads.at[id].number);
        fputs("</coord>\n", out);
    }
    fputs("</cart>\n", out);
}

void cubex_write_anchor(FILE *out, const struct cubex_layout *layout, const json_t *report)
{
    const json_t *notes = json_object_get(report, "notes"), *grid = json_object_get(report, "grid");
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<cube version=\"4.4\">\n", out);
    put_attribute(out, "Creator", "regul " REGUL_VERSION);
    put_attribute(out, "CUBE_CT_AGGR", "SUM");
    for (size_t i = 0; i < json_array_size(notes); i++)
        put_attribute(out, text_format("Note %zu", i + 1).text, json_string_value(json_array_get(notes, i)));
    fputs("<doc>\n<mirrors>\n</mirrors>\n</doc>\n", out);
    put_metrics(out, layout);
    put_program(out, layout);
    fputs("<system>\n", out);
    put_system_tree(out, layout);
    fputs("<topologies>\n", out);
    if (json_is_object(grid))
        put_topology(out, layout, json_object_get(grid, "sizes"));
    fputs("</topologies>\n</system>\n</cube>\n", out);
}
