#include "libregul/base/util.h"
#include "libregul/policy/model.h"
#include "tests/helpers/unit.h"

static struct regul_model model = {.event = "event", .counts = 4, .cores = {1, 2, 4, 8}};

/* At a rate of 1, every core after the first adds a tenth. The same load shows half the rate on one core. */
static int make_model(void **state)
{
    (void)state;
    for (int read = 0; read < model.counts; read++) {
        for (int count = 1; count < model.counts; count++) {
            int cores = model.cores[count];
            model.line[read][count] =
                (struct regul_model_line){cores, -0.9 * (cores - 1) * (read ? 1 : 2), 1, cores, 0.05};
        }
    }
    return 0;
}

static struct regul_model_sample even_call(int team, int cores, double rate)
{
    return (struct regul_model_sample){.events = rate * cores * REGUL_MS,
                                       .wall_ns = REGUL_MS,
                                       .busy_ns = cores * REGUL_MS,
                                       .longest_ns = cores * REGUL_MS / team,
                                       .team = team,
                                       .cores = cores,
                                       .full_cores = team};
}

static double speedup(struct regul_model_view *view, struct regul_model_sample sample, int cores)
{
    assert_true(regul_model_observe(&model, view, &sample));
    return regul_model_predict(&model, view, cores, REGUL_WAY_TURNS).speedup;
}

static void follows_the_line_between_measured_counts(void **state)
{
    (void)state;
    struct regul_model_view view = {0};
    assert_near(speedup(&view, even_call(8, 8, 0), 8), 8, 0.01);
    assert_near(speedup(&view, even_call(6, 6, 1), 6), 1.5, 0.01);
    assert_near(speedup(&view, even_call(6, 6, 1), 3), 1.2, 0.01);
    assert_near(speedup(&view, even_call(6, 6, 1), 1), 1, 0.01);
    assert_near(regul_model_predict(&model, &view, 6, REGUL_WAY_TURNS).time_ns, REGUL_MS, 100);
    assert_near(regul_model_predict(&model, &view, 6, REGUL_WAY_TURNS).error, 0.05, 0.001);
    assert_near(speedup(&view, even_call(8, 8, 1000), 8), 1, 0.01);
}

static void reads_a_folded_rate_from_its_own_line(void **state)
{
    (void)state;
    struct regul_model_view view = {0};
    assert_near(speedup(&view, even_call(8, 1, 0.5), 8), 1.7, 0.01);
    struct regul_model_sample waiting = even_call(8, 1, 0.5); /* each share counted the others' turns too */
    waiting.busy_ns *= 8;
    waiting.longest_ns *= 8;
    assert_near(speedup(&view, waiting, 8), 1.7, 0.01);
}

static void counts_whole_shares(void **state)
{
    (void)state;
    struct regul_model_view view = {0};
    assert_near(speedup(&view, even_call(4, 4, 0), 3), 2, 0.01);
}

static void an_uneven_region_stays_uneven_while_folded(void **state)
{
    (void)state;
    struct regul_model_view view = {0};
    struct regul_model_sample uneven = even_call(4, 4, 0), folded = even_call(4, 1, 0);
    uneven.busy_ns = 1.25 * REGUL_MS;
    folded.longest_ns = 0.8 * REGUL_MS;
    assert_near(speedup(&view, uneven, 4), 1.25, 0.01);
    assert_near(speedup(&view, folded, 4), 1.25, 0.01);
    assert_near(speedup(&view, even_call(4, 1, 0), 4), 4, 0.01);
}

static void dynamic_work_that_one_folded_share_took_can_recover(void **state)
{
    (void)state;
    struct regul_model_view view = {0};
    struct regul_model_sample folded = even_call(4, 1, 0);
    folded.longest_ns = folded.busy_ns;
    assert_near(speedup(&view, even_call(4, 4, 1), 4), 1.3, 0.01);
    assert_near(speedup(&view, folded, 4), 4, 0.01);
}

static void a_short_region_pays_for_forking(void **state)
{
    (void)state;
    struct regul_model costly = model;
    costly.cost_ns[REGUL_WAY_PARALLEL] = 3000;
    costly.cost_ns[REGUL_WAY_CARRY] = 200;
    struct regul_model_view view = {0};
    struct regul_model_sample sample = {
        .wall_ns = 3100, .busy_ns = 800, .longest_ns = 100, .team = 8, .cores = 8, .full_cores = 8};
    assert_true(regul_model_observe(&costly, &view, &sample));
    assert_near(regul_model_predict(&costly, &view, 8, REGUL_WAY_CARRY).speedup, 1000 / 3100.0, 0.01);
}

static void refuses_samples_that_it_cannot_use(void **state)
{
    (void)state;
    struct regul_model_view view = {0};
    struct regul_model_sample wide = even_call(16, 16, 0), uncounted = even_call(2, 2, -1),
                              sound = even_call(2, 2, 0);
    assert_false(regul_model_observe(&model, &view, &wide));
    assert_false(regul_model_observe(&model, &view, &uncounted));
    assert_false(regul_model_observe(&(struct regul_model){0}, &view, &sound));
    assert_int_equal(view.team, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_line_between_measured_counts),
        cmocka_unit_test(reads_a_folded_rate_from_its_own_line),
        cmocka_unit_test(counts_whole_shares),
        cmocka_unit_test(an_uneven_region_stays_uneven_while_folded),
        cmocka_unit_test(dynamic_work_that_one_folded_share_took_can_recover),
        cmocka_unit_test(a_short_region_pays_for_forking),
        cmocka_unit_test(refuses_samples_that_it_cannot_use),
    };
    return cmocka_run_group_tests(tests, make_model, NULL);
}
