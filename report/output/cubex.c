#include "report/output/cubex.h"

#include <stdint.h>
#include <stdlib.h>

#include "report/output/cubex_anchor.h"

#define INDEX_VERSION 0
#define INDEX_SPARSE 1

struct member {
    FILE *stream;
    char *bytes;
    size_t size;
};

union value {
    double seconds;
    int64_t count;
};

static FILE *begin_member(struct member *member)
{
    return member->stream = check_alloc(open_memstream(&member->bytes, &member->size));
}

static void end_member(struct member *member, struct tar *tar, const char *name)
{
    bool complete = !ferror(member->stream);
    complete &= fclose(member->stream) == 0;
    tar_add(tar, name, check_alloc(complete ? member->bytes : NULL), member->size);
    free(member->bytes);
}

/* Cube expects a metric's values to include those of the metrics below it. Returns whether the path has any.
 */
static bool sum_row(const struct cubex_layout *layout, size_t id, const json_t *path, union value *row)
{
    const struct cubex_metric *top = &layout->metrics.at[id],
                              *end = layout->metrics.at + layout->metrics.count;
    bool found = false;
    memset(row, 0, layout->threads.count * sizeof *row);
    for (const struct cubex_metric *part = top; part == top || (part < end && part->depth > top->depth);
         part++) {
        const json_t *values =
            part->source ? json_object_get(json_object_get(path, "values"), part->source) : NULL;
        found |= values != NULL;
        for (size_t thread = 0; values && thread < layout->threads.count; thread++) {
            const json_t *value = json_array_get(values, layout->threads.at[thread].index);
            if (cubex_is_time(top))
                row[thread].seconds += json_number_value(value);
            else
                row[thread].count += json_integer_value(value);
        }
    }
    return found;
}

/* Numbers are in this machine's byte order, which a reader learns from the 1 after the mark. */
static void add_index(struct tar *tar, size_t id, const uint32_t *paths, uint32_t count)
{
    struct member index;
    FILE *out = begin_member(&index);
    fputs("CUBEX.INDEX", out);
    fwrite(&(uint32_t){1}, sizeof(uint32_t), 1, out);
    fwrite(&(uint16_t){INDEX_VERSION}, sizeof(uint16_t), 1, out);
    putc(INDEX_SPARSE, out);
    fwrite(&count, sizeof count, 1, out);
    fwrite(paths, sizeof *paths, count, out);
    end_member(&index, tar, text_format("%zu.index", id).text);
}

/* Rows of zeroes are left out, with two exceptions. An index must not be empty. And Extra-P, which reads the
 * metrics at the top, takes a path without a row for one that was not measured. */
static void add_values(struct tar *tar, const struct cubex_layout *layout, size_t id)
{
    union value *row = heap_alloc(layout->threads.count, sizeof *row);
    uint32_t count = 0, *paths = heap_alloc(layout->paths.count, sizeof *paths);
    struct member data;
    FILE *out = begin_member(&data);
    fputs("CUBEX.DATA", out);
    for (uint32_t path = 0; path < layout->paths.count; path++) {
        if (sum_row(layout, id, layout->paths.at[path].path, row) || path == 0 ||
            layout->metrics.at[id].depth == 0) {
            fwrite(row, sizeof *row, layout->threads.count, out);
            paths[count++] = path;
        }
    }
    end_member(&data, tar, text_format("%zu.data", id).text);
    add_index(tar, id, paths, count);
    free(paths);
    free(row);
}

void cubex_write(struct tar *tar, const json_t *report)
{
    struct cubex_layout layout;
    cubex_layout_make(&layout, report);
    for (size_t id = 0; id < layout.metrics.count; id++)
        add_values(tar, &layout, id);
    struct member anchor;
    cubex_write_anchor(begin_member(&anchor), &layout, report);
    end_member(&anchor, tar, "anchor.xml");
    cubex_layout_free(&layout);
}
