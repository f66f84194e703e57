/* Tests the parts of the counter laboratory that a real run cannot exercise on a machine without a PMU. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lab/graph.h"
#include "lab/recording.h"
#include "lab/stream.h"
#include "libregul/base/util.h"
#include "tests/helpers/unit.h"

static struct lab_count count_of(uint64_t events, uint64_t enabled_ns, uint64_t running_ns)
{
    return lab_count_between(&(struct regul_kernel_reading){7, 8, 9},
                             &(struct regul_kernel_reading){7 + events, 8 + enabled_ns, 9 + running_ns});
}

static void multiplexed_counts_are_scaled_and_marked(void **state)
{
    (void)state;
    char folder[] = "/tmp/regul-test-XXXXXX", name[64], problem[LAB_PROBLEM_SIZE], text[1024];
    static struct lab_recording recording;
    snprintf(name, sizeof name, "%s/out", mkdtemp(folder));
    assert_true(lab_recording_open(&recording, name, problem));
    lab_recording_begin(&recording, 0);
    const struct lab_count counts[] = {count_of(400, 1000, 1000), count_of(50, 1000, 250),
                                       count_of(0, 1000, 0)};
    for (int i = 0; i < 3; i++)
        lab_recording_add(&recording, &(struct lab_sample){"solver", "cycles", LAB_EVENTS, i * REGUL_SECOND,
                                                           (i + 1) * REGUL_SECOND, counts[i]});
    FILE *totals = fmemopen(text, sizeof text, "w");
    lab_recording_print_totals(&recording, totals);
    fclose(totals);
    assert_non_null(strstr(text, " 900 "));
    assert_non_null(strstr(text, "300 /s  scaled from 41%"));

    assert_true(lab_recording_end(&recording, problem));
    regul_read_file(recording.csv_path, text, sizeof text);
    assert_int_equal(unlink(recording.csv_path) | unlink(recording.html_path) | rmdir(folder), 0);
    assert_string_equal(text, "version,time_s,interval_s,subject,event,count,scaled,running_percent\n"
                              "1,1.000000,1.000000,\"solver\",\"cycles\",400,0,100.0\n"
                              "1,2.000000,1.000000,\"solver\",\"cycles\",200,1,25.0\n"
                              "1,3.000000,1.000000,\"solver\",\"cycles\",,1,0.0\n");
}

static void a_long_series_keeps_its_sum_and_its_shape(void **state)
{
    (void)state;
    static struct lab_series series;
    const int intervals = 100003;
    for (int i = 1; i <= intervals; i++)
        lab_series_add(&series, &(struct lab_point){i, 1, {.events = i <= intervals / 2 ? 2 : 6}});
    assert_in_range(series.count, LAB_POINTS / 2, LAB_POINTS);
    double sum = 0;
    for (int i = 0; i < series.count; i++)
        sum += series.points[i].count.events;
    assert_true(sum == 2 * 50001 + 6 * 50002 && sum == series.total.count.events);
    assert_true(lab_point_rate(&series.points[0]) == 2 &&
                lab_point_rate(&series.points[series.count - 1]) == 6);
}

static void a_preset_is_a_weighted_sum(void **state)
{
    (void)state;
    struct lab_term terms[3];
    assert_true(lab_preset_weigh("DERIVED_SUB", "", terms, 3));
    assert_true(terms[0].weight == 1 && terms[1].weight == -1 && terms[2].weight == -1);
    assert_true(lab_preset_weigh("DERIVED_POSTFIX", "N0|N1|4|*|+|N2|2|/|-|", terms, 3));
    assert_true(terms[0].weight == 1 && terms[1].weight == 4 && terms[2].weight == -0.5);
    assert_false(lab_preset_weigh("DERIVED_POSTFIX", "N0|N1|*|", terms, 2));
    assert_false(lab_preset_weigh("DERIVED_POSTFIX", "N0|+|", terms, 2));
    assert_false(lab_preset_weigh("DERIVED_PS", "", terms, 2));
}

/* Intel's event-select register: the event in bits 0-7, the unit mask in 8-15, edge in 18, the count in
 * 24-31. */
static void a_native_event_counts_durations_or_occurrences(void **state)
{
    (void)state;
#ifndef __x86_64__
    print_message("skipped: libpfm has only its own architecture's tables\n");
    skip();
#endif
    static const struct {
        const char *name;
        uint64_t config;
        bool exclude_user, exclude_kernel;
    } cases[] = {{"L1D_PEND_MISS:PENDING", 0x148, false, false},
                 {"L1D_PEND_MISS:PENDING:duration:u", 0x1000148, false, true},
                 {"L1D_PEND_MISS:PENDING:k:occurrences", 0x1040148, true, false},
                 {"CYCLE_ACTIVITY:STALLS_L3_MISS:occurrences", 0x60406a3, false, false}};
    setenv("LIBPFM_FORCE_PMU", "skx", 1);
    for (size_t i = 0; i < REGUL_COUNT(cases); i++) {
        char problem[LAB_PROBLEM_SIZE];
        struct lab_event event;
        assert_int_equal(lab_event_parse(&event, cases[i].name, problem), 0);
        assert_int_equal(event.terms[0].code.config & 0xff04ffff, cases[i].config);
        assert_int_equal(event.terms[0].code.exclude_user, cases[i].exclude_user);
        assert_int_equal(event.terms[0].code.exclude_kernel, cases[i].exclude_kernel);
    }
}

static void a_graph_tells_zero_from_nothing(void **state)
{
    (void)state;
    char text[5 * LAB_GRAPH_CELL_BYTES + 1];
    const double values[] = {NAN, 0, 2, 6, 8};
    struct lab_graph graph = {values, 5, 2, lab_graph_peak(values, 5), true};
    lab_graph_row(&graph, 1, text);
    assert_string_equal(text, "   ▄█");
    lab_graph_row(&graph, 0, text);
    assert_string_equal(text, " ▁▄██");
}

static void sizes_are_shown_exactly(void **state)
{
    (void)state;
    assert_string_equal(lab_size_text(48 << 10).text, "48K");
    assert_string_equal(lab_size_text(1025 << 10).text, "1025K");
    assert_string_equal(lab_size_text(36608 << 10).text, "35.75M");
    assert_string_equal(lab_size_text(1 << 30).text, "1G");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplexed_counts_are_scaled_and_marked),
        cmocka_unit_test(a_long_series_keeps_its_sum_and_its_shape),
        cmocka_unit_test(a_preset_is_a_weighted_sum),
        cmocka_unit_test(a_native_event_counts_durations_or_occurrences),
        cmocka_unit_test(a_graph_tells_zero_from_nothing),
        cmocka_unit_test(sizes_are_shown_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
