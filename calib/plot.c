#include "calib/plot.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "libregul/base/replace.h"
#include "report/page/html.h"
#include "report/run/json_values.h"

#define PLOT_DIGITS 7

extern const char plot_css[], plot_js[]; /* from page.S */

static json_t *append(json_t *owner, const char *list, json_t *item)
{
    return json_array_append_new(json_object_get(owner, list), item) == 0 ? item : NULL;
}

json_t *plot_page(const char *title)
{
    return json_pack("{so s[] s[]}", "title", json_printable(title), "notes", "sections");
}

json_t *plot_section(json_t *page, const char *title)
{
    return append(page, "sections",
                  json_pack("{so s[] s[]}", "title", json_printable(title), "notes", "charts"));
}

void plot_note(json_t *owner, const char *format, ...)
{
    char *note;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&note, format, arguments) >= 0) {
        append(owner, "notes", json_printable(note));
        free(note);
    }
    va_end(arguments);
}

json_t *plot_chart(json_t *section, const char *title, const char *x_label, enum plot_scale x_scale,
                   const char *y_label)
{
    static const char *const scales[] = {"linear", "bytes", "steps"};
    return append(section, "charts",
                  json_pack("{so so ss so s[] s[] s[]}", "title", json_printable(title), "xLabel",
                            json_printable(x_label), "xScale", scales[x_scale], "yLabel",
                            json_printable(y_label), "notes", "marks", "series"));
}

void plot_mark(json_t *chart, double x, const char *label)
{
    append(chart, "marks", json_pack("{sf so}", "x", x, "label", json_printable(label)));
}

json_t *plot_series(json_t *chart, const char *name, enum plot_style style, int number)
{
    static const char *const styles[] = {"curve", "points", "dashed", "trace"};
    return append(chart, "series",
                  json_pack("{so ss si s[]}", "name", json_printable(name), "style", styles[style], "number",
                            number, "points"));
}

void plot_point(json_t *series, double x, double y)
{
    if (isfinite(x) && isfinite(y))
        append(series, "points", json_pack("[ff]", x, y));
}

int plot_write(json_t *page, const char *path)
{
    char *html = NULL;
    size_t size;
    FILE *stream = open_memstream(&html, &size);
    int result = -ENOMEM;
    if (stream) {
        html_write(stream, plot_css, plot_js, page, PLOT_DIGITS);
        if (fclose(stream) == 0)
            result = regul_replace_text(path, html);
    }
    free(html);
    json_decref(page);
    return result;
}
