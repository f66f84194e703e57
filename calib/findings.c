#include "calib/findings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "calib/plot.h"
#include "libregul/base/message.h"
#include "libregul/store/model_file.h"

enum {
    NAME_COLUMNS = 34
};

static const char busy_warning[] =
    "Other work took %.0f%% of the cores' time, so these figures are unreliable.";

bool calib_was_busy(const struct calib_sweep *sweep)
{
    return sweep->cpu_part < 0.9;
}

static const char *why_no_model(const struct calib_sweep *sweep)
{
    if (sweep->counts < 2)
        return "there is only one core to use";
    return sweep->events.count ? "every event was rejected" : "no hardware counter can be read here";
}

static void describe_costs(const struct regul_model *model, char *text, size_t size)
{
    size_t used = 0;
    for (int way = 0; way < REGUL_WAY_COUNT && used < size; way++) {
        used += snprintf(text + used, size - used, "%s%s ", way ? ", " : "", regul_model_cost_names[way]);
        if (used < size)
            used += snprintf(text + used, size - used, model->cost_ns[way] > 0 ? "%.2f us" : "unknown",
                             model->cost_ns[way] / 1000);
    }
}

/* The sweep begins with each kernel on the largest working set, with no delay. */
static void print_bandwidths(const struct calib_sweep *sweep)
{
    int all = sweep->counts - 1;
    printf("Measured on %zu MiB:\n  %-8s %12s %12s %8s\n", sweep->largest_bytes >> 20, "kernel", "one core",
           "all cores", "speedup");
    for (const struct calib_point *point = sweep->point; point < sweep->point + CALIB_KERNEL_COUNT; point++)
        printf("  %-8s %7.1f GB/s %7.1f GB/s %8.2f\n", calib_kernel_names[point->load.kernel],
               point->bytes_per_ns[0], point->bytes_per_ns[all], point->speedup[all]);
}

static void print_candidate(const struct calib_choice *choice, const struct calib_candidate *candidate)
{
    char name[REGUL_EVENT_NAME_SIZE];
    snprintf(name, sizeof name, "%s", candidate->model.event);
    if (strlen(regul_printable(name)) > NAME_COLUMNS)
        printf("  %s\n  %*s", name, NAME_COLUMNS, "");
    else
        printf("  %-*s", NAME_COLUMNS, name);
    if (!calib_has_lines(candidate))
        printf(" %6s %8s", "-", "-");
    else
        printf(" %5.1f%% %7.0f%%", 100 * candidate->model.error, 100 * candidate->explained);
    printf("  %s\n", calib_outcome(choice, candidate));
}

void calib_print_findings(const struct calib_findings *findings)
{
    const struct calib_sweep *sweep = &findings->sweep;
    char costs[160];
    describe_costs(&findings->model, costs, sizeof costs);
    print_bandwidths(sweep);
    printf("An empty call: %s.\n\n", costs);
    if (sweep->events.count > 0) {
        printf("  %-*s %6s %8s\n", NAME_COLUMNS, "event", "error", "explains");
        for (int event = 0; event < sweep->events.count; event++)
            print_candidate(&findings->choice, &findings->choice.candidate[event]);
        putchar('\n');
    }
    if (findings->choice.chosen)
        printf("The counter model predicts speedups with a cross-validated error of %.1f%%.\n",
               100 * findings->model.error);
    else
        printf("No counter model was fitted: %s.\nRegions are timed instead; see 'regul doctor'.\n",
               why_no_model(sweep));
    if (calib_was_busy(sweep)) {
        printf(busy_warning, 100 * (1 - sweep->cpu_part));
        puts("\nCalibrate again when the machine is idle.");
    }
}

static json_t *size_chart(json_t *section, const struct calib_layout *layout, const char *title,
                          const char *y_label)
{
    json_t *chart = plot_chart(section, title, "Working set", PLOT_BYTES, y_label);
    for (int level = 0; level < layout->cache_levels; level++)
        plot_mark(chart, layout->cache_bytes[level], (char[]){'L', '1' + level, '\0'});
    return chart;
}

static void plot_sizes(json_t *page, const struct calib_findings *findings)
{
    const struct calib_sweep *sweep = &findings->sweep;
    json_t *section = plot_section(page, "Bandwidth");
    plot_note(section,
              "Bandwidth drops where the working set outgrows a cache. The marks give one cache's size.");
    json_t *one = size_chart(section, &findings->layout, "One core", "GB/s");
    json_t *all = sweep->counts > 1 ? size_chart(section, &findings->layout, "All cores", "GB/s") : NULL;
    for (unsigned kernel = 0; kernel < CALIB_KERNEL_COUNT; kernel++) {
        json_t *on_one = plot_series(one, calib_kernel_names[kernel], PLOT_CURVE, kernel);
        json_t *on_all = plot_series(all, calib_kernel_names[kernel], PLOT_CURVE, kernel);
        for (const struct calib_point *point = sweep->point + sweep->delay_points + kernel;
             point < sweep->point + sweep->points; point += CALIB_KERNEL_COUNT) {
            plot_point(on_one, point->load.working_set_bytes, point->bytes_per_ns[0]);
            plot_point(on_all, point->load.working_set_bytes, point->bytes_per_ns[sweep->counts - 1]);
        }
    }
}

static void plot_speedups(json_t *page, const struct calib_findings *findings)
{
    const struct calib_sweep *sweep = &findings->sweep;
    json_t *section = plot_section(page, "Speedup");
    plot_note(section,
              "All cores against one. A longer delay leaves memory less busy. A speedup above the number "
              "of cores means that the working set fits only their caches together.");
    json_t *delays = plot_chart(section, "By delay, on the largest working set",
                                "Multiplications after each cache line", PLOT_STEPS, "Speedup");
    json_t *sizes = size_chart(section, &findings->layout, "By working set, with no delay", "Speedup");
    for (unsigned kernel = 0; kernel < CALIB_KERNEL_COUNT; kernel++) {
        json_t *by_delay = plot_series(delays, calib_kernel_names[kernel], PLOT_CURVE, kernel);
        json_t *by_size = plot_series(sizes, calib_kernel_names[kernel], PLOT_CURVE, kernel);
        for (int i = kernel; i < sweep->points; i += CALIB_KERNEL_COUNT) {
            const struct calib_point *point = &sweep->point[i];
            if (i >= sweep->delay_points)
                plot_point(by_size, point->load.working_set_bytes, point->speedup[sweep->counts - 1]);
            else if (point->load.working_set_bytes == sweep->largest_bytes)
                plot_point(by_delay, point->load.delay, point->speedup[sweep->counts - 1]);
        }
    }
}

static void plot_line(json_t *series, const struct regul_model_line *line, double highest_rate)
{
    plot_point(series, 0, regul_model_line_at(line, 0));
    double bends[] = {line->ceiling, line->floor};
    for (int i = 0; i < 2 && line->slope < 0; i++) {
        double rate = (bends[i] - line->intercept) / line->slope;
        if (rate > 0 && rate < highest_rate)
            plot_point(series, rate, bends[i]);
    }
    plot_point(series, highest_rate, regul_model_line_at(line, highest_rate));
}

static void plot_fit(json_t *section, const struct calib_findings *findings, int event, int read_count)
{
    const struct calib_candidate *candidate = &findings->choice.candidate[event];
    int all = findings->sweep.counts - 1;
    json_t *chart = plot_chart(section, read_count ? "Read on all cores" : "Read while folded on one core",
                               "Events a nanosecond, on each core", PLOT_LINEAR, "Speedup on all cores");
    struct calib_samples samples;
    calib_gather(&samples, &findings->sweep, event, read_count, all);
    json_t *measured = plot_series(chart, "measured", PLOT_POINTS, 0);
    double highest_rate = 0;
    for (int i = 0; i < samples.count; i++) {
        plot_point(measured, samples.at[i].rate, samples.at[i].speedup);
        highest_rate = fmax(highest_rate, samples.at[i].rate);
    }
    if (!calib_has_lines(candidate))
        return;
    const struct regul_model_line *line = &candidate->model.line[read_count][all];
    plot_line(plot_series(chart, "fitted line", PLOT_DASHED, 1), line, highest_rate);
    plot_note(chart, "speedup = %.3g − %.3g × rate, from %.2f to %.2f. Error %.1f%%.", line->intercept,
              fabs(line->slope), line->floor, line->ceiling, 100 * line->error);
}

static void plot_event(json_t *page, const struct calib_findings *findings, int event)
{
    const struct calib_candidate *candidate = &findings->choice.candidate[event];
    json_t *section = plot_section(page, candidate->model.event);
    plot_note(section, "Verdict: %s.", calib_outcome(&findings->choice, candidate));
    plot_fit(section, findings, event, findings->sweep.counts - 1);
    plot_fit(section, findings, event, 0);
}

int calib_plot_findings(const struct calib_findings *findings, const char *path)
{
    const struct calib_sweep *sweep = &findings->sweep;
    struct regul_fingerprint machine;
    regul_fingerprint_read(&machine);
    char costs[160];
    describe_costs(&findings->model, costs, sizeof costs);
    json_t *page = plot_page("regul calibration");
    plot_note(page, "Measured on %d of the %d CPUs of %s (%s).", sweep->cores[sweep->counts - 1],
              machine.cpus, machine.cpu, machine.id);
    plot_note(page, "An empty call: %s.", costs);
    if (findings->choice.chosen)
        plot_note(page, "The counter model reads %s, with a cross-validated error of %.1f%%.",
                  findings->model.event, 100 * findings->model.error);
    else
        plot_note(page, "No counter model was fitted: %s.", why_no_model(sweep));
    if (calib_was_busy(sweep))
        plot_note(page, busy_warning, 100 * (1 - sweep->cpu_part));
    plot_sizes(page, findings);
    if (sweep->counts > 1)
        plot_speedups(page, findings);
    for (int event = 0; event < sweep->events.count && sweep->counts > 1; event++)
        plot_event(page, findings, event);
    return plot_write(page, path);
}
