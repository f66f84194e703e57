#include "report/output/cubex_layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/run/metrics.h"

static bool is_given(const json_t *metric, const char *use)
{
    return !json_is_null(json_object_get(metric, "total")) && strcmp(text_in(metric, "use"), use) == 0;
}

/* Cube's formulas refer to a metric by its key, which may therefore have only these characters. */
static struct text plain_key(const char *key)
{
    struct text plain = text_format("%s", key);
    for (char *at = plain.text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(":=", *at))
            *at = '_';
    return plain;
}

static void add_metrics_of_use(struct cubex_layout *layout, const json_t *metrics, const char *use,
                               size_t depth)
{
    size_t i;
    const json_t *metric;
    json_array_foreach (metrics, i, metric)
        if (is_given(metric, use))
            *LIST_APPEND(layout->metrics) = (struct cubex_metric){.key = plain_key(text_in(metric, "key")),
                                                                  .title = text_in(metric, "title"),
                                                                  .unit = text_in(metric, "unit"),
                                                                  .meaning = text_in(metric, "meaning"),
                                                                  .depth = depth,
                                                                  .source = text_in(metric, "key")};
}

static void add_sum(struct cubex_layout *layout, struct text key, const char *title, const char *meaning,
                    size_t depth)
{
    *LIST_APPEND(layout->metrics) = (struct cubex_metric){
        .key = key, .title = title, .unit = "seconds", .meaning = meaning, .depth = depth};
}

/* The metrics that have a use are the parts of the time. A use with several of them gets a level of its own.
 */
static void arrange_metrics(struct cubex_layout *layout, const json_t *metrics)
{
    add_sum(layout, text_format("time"), "Time", "All of the threads' time.", 0);
    for (const struct use_info *use = use_info; use < use_info + USE_COUNT; use++) {
        size_t members = 0;
        for (size_t i = 0; i < json_array_size(metrics); i++)
            members += is_given(json_array_get(metrics, i), use->key);
        if (members > 1)
            add_sum(layout, text_format("%s_time", use->key), use->title, "The sum of the metrics below.", 1);
        add_metrics_of_use(layout, metrics, use->key, members > 1 ? 2 : 1);
    }
    add_metrics_of_use(layout, metrics, "", 0);
}

static size_t parent_of(const json_t *paths, size_t path)
{
    const json_t *parent = json_object_get(json_array_get(paths, path), "parent");
    return json_is_integer(parent) ? (size_t)json_integer_value(parent) : json_array_size(paths);
}

/* Parents come before their children in the report, so the sizes of the subtrees give each path its place.
 * The extra last entry of trees stands for the parent of the roots. */
static void arrange_paths(struct cubex_layout *layout, const json_t *paths)
{
    size_t count = json_array_size(paths), roots = 0;
    struct {
        size_t descendants, next_place, child_depth;
    } *trees = heap_alloc(count + 1, sizeof *trees);
    for (size_t path = count; path-- > 0;) {
        trees[parent_of(paths, path)].descendants += trees[path].descendants + 1;
        roots += parent_of(paths, path) == count;
    }
    LIST_RESERVE(layout->paths, count + 1);
    if (roots != 1) { /* Extra-P reads only one tree */
        layout->common_root = json_pack("{ss ss}", "kind", "program", "name", "all programs");
        *LIST_APPEND(layout->paths) = (struct cubex_path){layout->common_root, 0};
        trees[count].next_place = trees[count].child_depth = 1;
    }
    for (size_t path = 0; path < count; path++) {
        size_t parent = parent_of(paths, path), place = trees[parent].next_place;
        layout->paths.at[place] = (struct cubex_path){json_array_get(paths, path), trees[parent].child_depth};
        trees[parent].next_place += trees[path].descendants + 1;
        trees[path].next_place = place + 1;
        trees[path].child_depth = trees[parent].child_depth + 1;
    }
    layout->paths.count += count;
    free(trees);
}

/* Hosts come in the order of their lowest ranks. */
static int by_host(const void *left, const void *right, void *first_threads)
{
    const struct cubex_thread *a = left, *b = right;
    json_int_t first_a = integer_in(first_threads, text_in(a->process, "host"));
    json_int_t first_b = integer_in(first_threads, text_in(b->process, "host"));
    if (first_a != first_b)
        return first_a < first_b ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void arrange_threads(struct cubex_layout *layout, const json_t *threads, const json_t *processes)
{
    size_t i;
    json_t *thread, *first_threads = json_object();
    json_array_foreach (threads, i, thread) {
        const json_t *process = json_array_get(processes, integer_in(thread, "process"));
        *LIST_APPEND(layout->threads) = (struct cubex_thread){process, i, (int)integer_in(thread, "number")};
        if (!json_object_get(first_threads, text_in(process, "host")))
            json_object_set_new(first_threads, text_in(process, "host"), json_integer((json_int_t)i));
    }
    if (layout->threads.count > 1)
        qsort_r(layout->threads.at, layout->threads.count, sizeof *layout->threads.at, by_host,
                first_threads);
    json_decref(first_threads);
}

void cubex_layout_make(struct cubex_layout *layout, const json_t *report)
{
    *layout = (struct cubex_layout){0};
    arrange_metrics(layout, json_object_get(report, "metrics"));
    arrange_paths(layout, json_object_get(report, "paths"));
    arrange_threads(layout, json_object_get(report, "threads"), json_object_get(report, "processes"));
}

void cubex_layout_free(struct cubex_layout *layout)
{
    free(layout->metrics.at);
    free(layout->paths.at);
    free(layout->threads.at);
    json_decref(layout->common_root);
}
