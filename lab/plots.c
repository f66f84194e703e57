#include "lab/plots.h"

#include <math.h>
#include <string.h>

#include "calib/plot.h"

#define MAX_MARKED_POINTS 40

static bool same_event(const struct lab_series *one, const struct lab_series *other)
{
    return strcmp(one->event, other->event) == 0;
}

/* Numbers subjects in order of appearance, so that each has the same colour in all charts. */
static int subject_number(struct lab_series *const *series, int wanted)
{
    int numbers[LAB_MAX_SERIES] = {0}, subjects = 0;
    for (int i = 0; i <= wanted; i++) {
        int first = 0;
        while (strcmp(series[first]->subject, series[i]->subject) != 0)
            first++;
        numbers[i] = first < i ? numbers[first] : subjects++;
    }
    return numbers[wanted];
}

static void add_series(json_t *chart, const struct lab_series *series, int number, double divisor)
{
    json_t *line = plot_series(chart, series->subject,
                               series->count > MAX_MARKED_POINTS ? PLOT_TRACE : PLOT_CURVE, number);
    for (int i = 0; i < series->count; i++)
        plot_point(line, series->points[i].end_s, lab_point_rate(&series->points[i]) / divisor);
    if (lab_count_scaled(&series->total.count))
        plot_note(chart, "Scaled for %s: the event had a counter for %.0f%% of the time.", series->subject,
                  floor(lab_count_running_percent(&series->total.count)));
}

static void add_chart(json_t *section, struct lab_series *const *series, int count, int first)
{
    double peak = 0;
    for (int i = first; i < count; i++)
        for (int at = 0; same_event(series[i], series[first]) && at < series[i]->count; at++)
            peak = fmax(peak, lab_point_rate(&series[i]->points[at]));
    struct lab_scale scale = lab_scale_for(peak, series[first]->unit);
    json_t *chart = plot_chart(section, series[first]->event, "seconds", PLOT_LINEAR, scale.words);
    for (int i = first; i < count; i++)
        if (same_event(series[i], series[first]))
            add_series(chart, series[i], subject_number(series, i), scale.divisor);
}

int lab_write_plots(const char *path, struct lab_series *const *series, int count, bool truncated,
                    const char *csv_path)
{
    json_t *page = plot_page("Recorded counters"), *section = plot_section(page, "Rates over time");
    plot_note(page,
              "A line has up to %d points, so in a long recording each is a mean. %s has every interval.",
              LAB_POINTS, basename(csv_path));
    if (truncated)
        plot_note(page, "Only the first %d lines are drawn.", count);
    for (int i = 0; i < count; i++) {
        int first = 0;
        while (!same_event(series[first], series[i]))
            first++;
        if (first == i)
            add_chart(section, series, count, i);
    }
    return plot_write(page, path);
}
