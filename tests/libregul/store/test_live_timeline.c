#include <stdlib.h>

#include "libregul/base/util.h"
#include "libregul/store/live_timeline.h"
#include "tests/helpers/unit.h"

static struct live_track track;

static int64_t total_of(int level)
{
    int64_t total = 0;
    for (int slice = 0; slice < LIVE_SLICES; slice++)
        total += track.sums[slice][level];
    return total;
}

static void merging_slices_loses_no_time(void **state)
{
    (void)state;
    track = (struct live_track){0};
    live_track_begin(&track, 0, 1000, 5000);
    int64_t now_ns = 5000, expected = 0;
    unsigned seed = 1;
    for (int64_t length_ns = 1; length_ns < 1000000 * REGUL_SECOND; length_ns += length_ns / 50 + 1) {
        int cores = rand_r(&seed) % 9;
        live_track_set(&track, (struct live_levels){{cores, 1}}, now_ns);
        live_track_set(&track, track.levels, now_ns += length_ns);
        expected += cores * length_ns;
    }
    assert_int_equal(total_of(0), expected);
    assert_int_equal(total_of(1), now_ns - 5000);
    for (int slice = 0; slice < LIVE_SLICES; slice++)
        assert_true(track.sums[slice][1] <= INT64_C(1) << track.shift);
    assert_true(track.sums[LIVE_SLICES / 2][1] > 0);
}

static void a_time_in_the_past_changes_only_the_levels(void **state)
{
    (void)state;
    track = (struct live_track){0};
    live_track_begin(&track, 0, 1000, 0);
    live_track_set(&track, (struct live_levels){{1}}, 2000);
    live_track_set(&track, (struct live_levels){{3}}, 500);
    live_track_set(&track, (struct live_levels){0}, 2100);
    assert_int_equal(total_of(0), 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(merging_slices_loses_no_time),
                                       cmocka_unit_test(a_time_in_the_past_changes_only_the_levels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
