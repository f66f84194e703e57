#include "lab/recording.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lab/plots.h"
#include "libregul/base/csv.h"
#include "libregul/base/message.h"
#include "libregul/base/replace.h"
#include "libregul/base/util.h"

#define CSV_VERSION 1
#define FLUSH_NS (REGUL_SECOND / 2)

/* Returns 0 or an errno. */
static int open_files(struct lab_recording *recording, const char *name, bool replace)
{
    const char *dot = strrchr(name, '.');
    int length = (int)strlen(name);
    if (dot && (strcasecmp(dot, ".csv") == 0 || strcasecmp(dot, ".html") == 0))
        length = (int)(dot - name);
    snprintf(recording->csv_path, PATH_MAX, "%.*s.csv", length, name);
    if (snprintf(recording->html_path, PATH_MAX, "%.*s.html", length, name) >= PATH_MAX)
        return ENAMETOOLONG;
    if (length == 0 || name[length - 1] == '/')
        return EISDIR;
    int result = regul_can_replace(recording->html_path);
    if (result < 0)
        return -result;
    recording->created = (recording->csv = fopen(recording->csv_path, "wxe"));
    if (!recording->csv && errno == EEXIST && replace)
        recording->csv = fopen(recording->csv_path, "ae");
    return recording->csv ? 0 : errno;
}

static int open_new_files(struct lab_recording *recording)
{
    char stamp[48], name[64];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "regul-record-%Y%m%d-%H%M%S", localtime(&now));
    int error = open_files(recording, stamp, false);
    for (int number = 2; error == EEXIST; number++) {
        snprintf(name, sizeof name, "%s-%d", stamp, number);
        error = open_files(recording, name, false);
    }
    return error;
}

bool lab_recording_open(struct lab_recording *recording, const char *name,
                        char problem[static LAB_PROBLEM_SIZE])
{
    *recording = (struct lab_recording){0};
    int error = name ? open_files(recording, name, true) : open_new_files(recording);
    return !error || lab_fail(problem, "cannot write %.200s and %.200s: %s.", recording->csv_path,
                              recording->html_path, strerror(error));
}

void lab_recording_begin(struct lab_recording *recording, int64_t now_ns)
{
    if (ftruncate(fileno(recording->csv), 0) < 0 && errno != EINVAL) /* EINVAL means a pipe */
        recording->error = errno;
    fputs("version,time_s,interval_s,subject,event,count,scaled,running_percent\n", recording->csv);
    recording->began_ns = now_ns;
}

void lab_recording_cancel(struct lab_recording *recording)
{
    fclose(recording->csv);
    recording->csv = NULL;
    if (recording->created)
        unlink(recording->csv_path);
}

static void put_row(struct lab_recording *recording, const char *subject, const char *event,
                    const struct lab_point *interval)
{
    FILE *csv = recording->csv;
    double value = lab_count_value(&interval->count);
    fprintf(csv, "%d,%.6f,%.6f,", CSV_VERSION, interval->end_s, interval->span_s);
    regul_csv_put_text(csv, subject);
    fputc_unlocked(',', csv);
    regul_csv_put_text(csv, event);
    fputc_unlocked(',', csv);
    if (!isnan(value))
        fprintf(csv, "%lld", llround(value));
    fprintf(csv, ",%d,%.1f\n", lab_count_scaled(&interval->count),
            lab_count_running_percent(&interval->count));
}

static struct lab_series *find_series(struct lab_recording *recording, const char *subject, const char *event)
{
    for (int i = 0; i < recording->count; i++)
        if (strcmp(recording->series[i]->event, event) == 0 &&
            strcmp(recording->series[i]->subject, subject) == 0)
            return recording->series[i];
    struct lab_series *series = recording->count < LAB_MAX_SERIES ? calloc(1, sizeof *series) : NULL;
    recording->truncated |= !series;
    if (series) {
        snprintf(series->subject, sizeof series->subject, "%s", subject);
        snprintf(series->event, sizeof series->event, "%s", event);
        recording->series[recording->count++] = series;
    }
    return series;
}

void lab_recording_add(struct lab_recording *recording, const struct lab_sample *sample)
{
    char subject[LAB_SUBJECT_SIZE], event[REGUL_EVENT_NAME_SIZE];
    snprintf(subject, sizeof subject, "%s", sample->subject);
    snprintf(event, sizeof event, "%s", sample->event);
    struct lab_point interval = {(double)(sample->to_ns - recording->began_ns) / REGUL_SECOND,
                                 (double)(sample->to_ns - sample->from_ns) / REGUL_SECOND, sample->count};
    struct lab_series *series = find_series(recording, regul_printable(subject), regul_printable(event));
    if (series) {
        series->unit = sample->unit;
        lab_series_add(series, &interval);
    }
    if (recording->error) /* write no rows after a gap, which would hide it */
        return;
    put_row(recording, subject, event, &interval);
    /* Once a flush is due, flush every row of that interval, and not just its first. */
    if (sample->to_ns - recording->flushed_ns >= FLUSH_NS || sample->to_ns == recording->flushed_ns) {
        fflush(recording->csv);
        recording->flushed_ns = sample->to_ns;
    }
    if (ferror(recording->csv))
        recording->error = errno;
}

void lab_recording_print_totals(const struct lab_recording *recording, FILE *out)
{
    for (int i = 0; i < recording->count; i++) {
        const struct lab_series *series = recording->series[i];
        const struct lab_count *count = &series->total.count;
        double value = lab_count_value(count);
        if (isnan(value)) {
            fprintf(out, "%18s     %-24s (other events held the counters)\n", "not counted", series->event);
            continue;
        }
        fprintf(out, "%18.0f %-3s %-24s %11s", value, series->unit == LAB_NANOSECONDS ? "ns" : "",
                series->event, lab_rate_text(lab_point_rate(&series->total), series->unit).text);
        if (lab_count_scaled(count))
            fprintf(out, "  scaled from %.0f%%", floor(lab_count_running_percent(count)));
        fputc('\n', out);
    }
}

bool lab_recording_end(struct lab_recording *recording, char problem[static LAB_PROBLEM_SIZE])
{
    if (fclose(recording->csv) != 0 && !recording->error)
        recording->error = errno;
    recording->csv = NULL;
    int result = lab_write_plots(recording->html_path, recording->series, recording->count,
                                 recording->truncated, recording->csv_path);
    while (recording->count > 0)
        free(recording->series[--recording->count]);
    if (recording->error)
        return lab_fail(problem, "%.400s is incomplete: %s.", recording->csv_path,
                        strerror(recording->error));
    return result == 0 ||
           lab_fail(problem, "cannot write %.400s: %s.", recording->html_path, strerror(-result));
}
