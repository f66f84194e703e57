/* Prints the tables of memory profiles on a terminal. */
#include <string.h>

#include "libregul/base/util.h"
#include "report/output/memory_tables.h"
#include "report/run/text.h"

#define GAP 2
#define MAX_COLUMNS 8
#define LEAST_CUT_WIDTH 12

/* Cuts out the middle, since the start and the end of a name identify it best. */
static void print_cut(FILE *out, const char *text, int width)
{
    int extra = text_characters(text) - width;
    const char *gap = text_skip(text, width / 3);
    if (extra > 0)
        fprintf(out, "%.*s..%s", (int)(gap - text), text, text_skip(gap, extra + 2));
    else
        fputs(text, out);
}

static void print_wrapped(FILE *out, const char *text, int indent)
{
    for (; *text; indent += indent == 0 ? GAP : 0) {
        const char *end = text_skip(text, TEXT_WIDTH - indent),
                   *space = *end ? memrchr(text, ' ', end - text + 1) : NULL;
        end = space && space > text ? space : end;
        fprintf(out, "%*s%.*s\n", indent, "", (int)(end - text), text);
        text = end + (*end == ' ');
    }
}

static void widen(int *widths, const json_t *row)
{
    for (size_t i = 0; i < json_array_size(row); i++)
        widths[i] = MAX(widths[i], text_characters(json_string_value(json_array_get(row, i))));
}

static void narrow(int *widths, size_t count)
{
    for (;;) {
        int total = 0, *widest = widths;
        for (size_t i = 0; i < count; i++) {
            total += GAP + widths[i];
            widest = widths[i] > *widest ? &widths[i] : widest;
        }
        if (total <= TEXT_WIDTH || *widest <= LEAST_CUT_WIDTH)
            return;
        --*widest;
    }
}

static void print_row(FILE *out, const json_t *row, const int *widths, size_t texts)
{
    size_t count = json_array_size(row);
    for (size_t i = 0; i < count; i++) {
        const char *cell = json_string_value(json_array_get(row, i));
        int room = MAX(widths[i] - text_characters(cell), 0);
        bool left = i + texts >= count;
        fprintf(out, "%*s", GAP + (left ? 0 : room), "");
        print_cut(out, cell, widths[i]);
        fprintf(out, "%*s", left && i + 1 < count ? room : 0, "");
    }
    putc('\n', out);
}

static void print_table(FILE *out, const json_t *table)
{
    const json_t *columns = json_object_get(table, "columns"), *rows = json_object_get(table, "rows"), *item;
    size_t i, texts = integer_in(table, "texts");
    int widths[MAX_COLUMNS] = {0};
    widen(widths, columns);
    json_array_foreach (rows, i, item)
        widen(widths, item);
    narrow(widths, json_array_size(columns));
    putc('\n', out);
    print_wrapped(out, text_in(table, "title"), 0);
    if (json_array_size(rows))
        print_row(out, columns, widths, texts);
    json_array_foreach (rows, i, item)
        print_row(out, item, widths, texts);
    json_array_foreach (json_object_get(table, "notes"), i, item)
        print_wrapped(out, json_string_value(item), GAP);
}

void regul_memory_print(FILE *out, const json_t *profiles, size_t most_rows)
{
    json_t *tables = regul_memory_tables(profiles, most_rows), *table;
    size_t i;
    json_array_foreach (tables, i, table)
        print_table(out, table);
    json_decref(tables);
}
