#include <math.h>
#include <stdlib.h>

#include "calib/choice.h"
#include "tests/helpers/unit.h"

enum {
    SAMPLES = 72,
    SEEDS = 25
};

static unsigned short seed[3];

static double noisy(double value, double spread)
{
    return value * (1 + spread * (erand48(seed) + erand48(seed) - 1));
}

/* One sample in seven is far off: in its speedup, or in its rate. */
static void make_samples(struct calib_samples *samples, double intercept, double slope, double ceiling)
{
    samples->count = SAMPLES;
    for (int i = 0; i < SAMPLES; i++) {
        double rate = 20 * erand48(seed);
        samples->at[i] = (struct calib_sample){rate, noisy(fmin(intercept + slope * rate, ceiling), 0.04)};
        if (i % 14 == 0)
            samples->at[i].speedup *= 0.4;
        if (i % 14 == 7)
            samples->at[i].rate = 100 * erand48(seed);
    }
}

static void recovers_a_line_despite_outliers(void **state)
{
    (void)state;
    for (int i = 0; i < SEEDS; i++) {
        struct calib_samples samples;
        make_samples(&samples, 7.5, -0.25, 8);
        struct regul_model_line line = calib_fit_line(&samples, 8);
        assert_near(line.intercept, 7.5, 0.2);
        assert_near(line.slope, -0.25, 0.015);
    }
}

static void recovers_a_line_that_starts_flat(void **state)
{
    (void)state;
    for (int i = 0; i < SEEDS; i++) {
        struct calib_samples samples;
        make_samples(&samples, 16, -0.6, 11);
        struct regul_model_line line = calib_fit_line(&samples, 16);
        assert_near(line.slope, -0.6, 0.05);
        assert_near(regul_model_line_at(&line, 1), 11, 0.35);
        assert_near(regul_model_line_at(&line, 15), 7, 0.2);
    }
}

static void a_constant_rate_gives_a_level_line(void **state)
{
    (void)state;
    struct calib_samples samples = {.count = SAMPLES};
    for (int i = 0; i < SAMPLES; i++)
        samples.at[i] = (struct calib_sample){0, 1 + (double)i / SAMPLES};
    struct regul_model_line line = calib_fit_line(&samples, 2);
    assert_true(line.slope == 0);
    assert_near(regul_model_line_at(&line, 5), 1.5, 0.02);
    assert_near(line.error, calib_blind_error(&samples), 0.01);
}

enum {
    ALWAYS_ZERO,
    SATURATING,
    ROUGH,
    LINEAR,
    UNRELATED,
    RISING,
    UNCOUNTED,
    BLIND_WHEN_FOLDED,
    EVENTS
};

static struct calib_sweep sweep = {
    .events.count = EVENTS, .counts = 4, .cores = {1, 2, 4, 8}, .delay_points = SAMPLES};
static struct calib_choice choice;

static void make_sweep(void)
{
    for (int i = 0; i < SAMPLES; i++) {
        struct calib_point *point = &sweep.point[i];
        double pressure = erand48(seed);
        for (int count = 0; count < sweep.counts; count++) {
            point->speedup[count] = noisy(1 + (sweep.cores[count] - 1) * (1 - 0.8 * pressure), 0.03);
            point->rate[SATURATING][count] = noisy(fmin(pressure, 0.4), 0.02);
            point->rate[ROUGH][count] = noisy(pressure, 0.3);
            point->rate[LINEAR][count] = noisy(pressure * (1 + count), 0.02);
            point->rate[UNRELATED][count] = erand48(seed);
            point->rate[RISING][count] = 1 - pressure;
            point->rate[UNCOUNTED][count] = i < 5 ? pressure : NAN;
            point->rate[BLIND_WHEN_FOLDED][count] = count ? pressure : 0;
        }
    }
}

static void prefers_a_linear_event_to_a_saturating_one(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++) {
        make_sweep();
        calib_choose(&choice, &sweep, false);
        assert_ptr_equal(choice.chosen, &choice.candidate[LINEAR]);
        assert_int_equal(choice.candidate[SATURATING].verdict, CALIB_SATURATES);
        assert_int_equal(choice.candidate[ROUGH].verdict, CALIB_USABLE);
        assert_int_not_equal(choice.candidate[UNRELATED].verdict, CALIB_USABLE);
        assert_int_equal(choice.candidate[RISING].verdict, CALIB_EXPLAINS_LITTLE);
        assert_int_equal(choice.candidate[UNCOUNTED].verdict, CALIB_UNCOUNTED);
        assert_int_equal(choice.candidate[BLIND_WHEN_FOLDED].verdict, CALIB_EXPLAINS_LITTLE);
        /* Each count on which the rate is read has its own line. */
        assert_near(choice.chosen->model.line[0][3].slope, -5.6, 0.3);
        assert_near(choice.chosen->model.line[3][3].slope, -1.4, 0.08);
        assert_true(choice.chosen->model.error < 0.03);
    }
}

static void keeps_a_rejected_event_only_by_force(void **state)
{
    (void)state;
    make_sweep();
    sweep.events.count = SATURATING + 1;
    calib_choose(&choice, &sweep, false);
    assert_null(choice.chosen);
    calib_choose(&choice, &sweep, true);
    assert_string_equal(calib_outcome(&choice, choice.chosen), "forced: saturates");
    sweep.events.count = ALWAYS_ZERO + 1;
    calib_choose(&choice, &sweep, true);
    assert_null(choice.chosen);
    assert_string_equal(calib_outcome(&choice, &choice.candidate[ALWAYS_ZERO]), "rejected: always zero");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recovers_a_line_despite_outliers),
        cmocka_unit_test(recovers_a_line_that_starts_flat),
        cmocka_unit_test(a_constant_rate_gives_a_level_line),
        cmocka_unit_test(prefers_a_linear_event_to_a_saturating_one),
        cmocka_unit_test(keeps_a_rejected_event_only_by_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
