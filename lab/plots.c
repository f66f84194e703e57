#include "lab/plots.h"

#include <math.h>
#include <string.h>

#include "calib/plot.h"

#define MOST_MARKED_POINTS 40

static bool same_event(const struct lab_recording *recording, int one, int other)
{
    return strcmp(recording->series[one]->event, recording->series[other]->event) == 0;
}

/* A subject has one colour in all charts. */
static int subject_number(const struct lab_recording *recording, int wanted)
{
    int numbers[LAB_MAX_SERIES] = {0}, subjects = 0;
    for (int i = 0; i <= wanted; i++) {
        int first = 0;
        while (strcmp(recording->series[first]->subject, recording->series[i]->subject) != 0)
            first++;
        numbers[i] = first < i ? numbers[first] : subjects++;
    }
    return numbers[wanted];
}

/* The interval that the end cut short has a rate that can dwarf all others. */
static int points_to_draw(const struct lab_series *series)
{
    int last = series->count - 1;
    return last > 0 && series->points[last].span_s < series->points[last - 1].span_s / 4 ? last : last + 1;
}

static void add_series(json_t *chart, const struct lab_series *series, int number, double divisor)
{
    json_t *line = plot_series(chart, series->subject,
                               series->count > MOST_MARKED_POINTS ? PLOT_TRACE : PLOT_CURVE, number);
    for (int i = 0; i < points_to_draw(series); i++)
        plot_point(line, series->points[i].end_s, lab_point_rate(&series->points[i]) / divisor);
    if (lab_count_scaled(&series->total.count))
        plot_note(chart, "Scaled for %s: the event had a counter for %.0f%% of the time.", series->subject,
                  floor(lab_count_running_percent(&series->total.count)));
}

static void add_chart(json_t *section, const struct lab_recording *recording, int first)
{
    double peak = 0;
    for (int i = first; i < recording->count; i++)
        for (int at = 0; same_event(recording, i, first) && at < points_to_draw(recording->series[i]); at++)
            peak = fmax(peak, lab_point_rate(&recording->series[i]->points[at]));
    struct lab_scale scale = lab_scale_for(peak, recording->series[first]->unit);
    json_t *chart = plot_chart(section, recording->series[first]->event, "seconds", PLOT_LINEAR, scale.words);
    for (int i = first; i < recording->count; i++)
        if (same_event(recording, i, first))
            add_series(chart, recording->series[i], subject_number(recording, i), scale.divisor);
}

int lab_write_plots(const struct lab_recording *recording)
{
    json_t *page = plot_page("Recorded counters"), *section = plot_section(page, "Rates over time");
    plot_note(page,
              "A line has up to %d points, so in a long recording each is a mean. %s has every interval.",
              LAB_POINTS, basename(recording->csv_path));
    if (recording->overfull)
        plot_note(page, "Only the first %d lines are drawn.", recording->count);
    for (int i = 0; i < recording->count; i++) {
        int first = 0;
        while (!same_event(recording, first, i))
            first++;
        if (first == i)
            add_chart(section, recording, i);
    }
    return plot_write(page, recording->html_path);
}
