/* Charts in one self-contained HTML file. A page holds sections, a section charts, and a chart series. Each
 * function returns what it added, which the page owns. Text is shown literally, and never parsed as HTML. */
#pragma once

#include <jansson.h>

enum plot_scale {
    PLOT_LINEAR,
    PLOT_BYTES, /* logarithmic, in KiB, MiB and GiB */
    PLOT_STEPS, /* logarithmic, with room for zero */
};

enum plot_style {
    PLOT_CURVE, /* points and the line through them */
    PLOT_POINTS,
    PLOT_DASHED,
    PLOT_TRACE, /* a line alone, for many points */
};

json_t *plot_page(const char *title);
json_t *plot_section(json_t *page, const char *title);

/* Adds a paragraph to a page, a section or a chart. */
void plot_note(json_t *owner, const char *format, ...) __attribute__((format(printf, 2, 3)));

json_t *plot_chart(json_t *section, const char *title, const char *x_label, enum plot_scale x_scale,
                   const char *y_label);

/* Draws a labelled vertical line at x. */
void plot_mark(json_t *chart, double x, const char *label);

/* Series with the same number have the same colour and marker. */
json_t *plot_series(json_t *chart, const char *name, enum plot_style style, int number);

/* A point that is not finite is left out. */
void plot_point(json_t *series, double x, double y);

/* Writes the page and frees it. Returns 0 or -errno. */
int plot_write(json_t *page, const char *path);
