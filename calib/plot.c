#include "calib/plot.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/message.h"
#include "libregul/base/replace.h"

extern const char plot_html[], plot_css[], plot_js[]; /* from page.S */

static json_t *text_of(const char *text)
{
    char *copy = strdup(text);
    json_t *string = json_string(copy ? regul_printable(copy) : "");
    free(copy);
    return string;
}

static json_t *append(json_t *owner, const char *list, json_t *item)
{
    return json_array_append_new(json_object_get(owner, list), item) == 0 ? item : NULL;
}

json_t *plot_page(const char *title)
{
    return json_pack("{so s[] s[]}", "title", text_of(title), "notes", "sections");
}

json_t *plot_section(json_t *page, const char *title)
{
    return append(page, "sections", json_pack("{so s[] s[]}", "title", text_of(title), "notes", "charts"));
}

void plot_note(json_t *owner, const char *format, ...)
{
    char *note;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&note, format, arguments) >= 0) {
        append(owner, "notes", text_of(note));
        free(note);
    }
    va_end(arguments);
}

json_t *plot_chart(json_t *section, const char *title, const char *x_label, enum plot_scale x_scale,
                   const char *y_label)
{
    static const char *const scales[] = {"linear", "bytes", "steps"};
    return append(section, "charts",
                  json_pack("{so so ss so s[] s[] s[]}", "title", text_of(title), "xLabel", text_of(x_label),
                            "xScale", scales[x_scale], "yLabel", text_of(y_label), "notes", "marks",
                            "series"));
}

void plot_mark(json_t *chart, double x, const char *label)
{
    append(chart, "marks", json_pack("{sf so}", "x", x, "label", text_of(label)));
}

json_t *plot_series(json_t *chart, const char *name, enum plot_style style, int number)
{
    static const char *const styles[] = {"curve", "points", "dashed", "trace"};
    return append(chart, "series",
                  json_pack("{so ss si s[]}", "name", text_of(name), "style", styles[style], "number", number,
                            "points"));
}

void plot_point(json_t *series, double x, double y)
{
    if (isfinite(x) && isfinite(y))
        append(series, "points", json_pack("[ff]", x, y));
}

/* In JSON a '<' can only be inside a string, where its escape cannot end the script element. */
static int put_escaped(const char *text, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc(text[i], stream);
    return 0;
}

/* Copies the template up to its next "@" and returns what follows that. */
static const char *put_until_gap(const char *template, FILE *stream)
{
    size_t length = strcspn(template, "@");
    fwrite(template, 1, length, stream);
    return template + length + 1;
}

int plot_write(json_t *page, const char *path)
{
    char *html = NULL;
    size_t size;
    FILE *stream = open_memstream(&html, &size);
    int result = -ENOMEM;
    if (stream) {
        const char *rest = put_until_gap(plot_html, stream);
        fputs(plot_css, stream);
        rest = put_until_gap(rest, stream);
        json_dump_callback(page, put_escaped, stream, JSON_COMPACT | JSON_REAL_PRECISION(7));
        rest = put_until_gap(rest, stream);
        fputs(plot_js, stream);
        fputs(rest, stream);
        if (fclose(stream) == 0)
            result = regul_replace_text(path, html);
    }
    free(html);
    json_decref(page);
    return result;
}
