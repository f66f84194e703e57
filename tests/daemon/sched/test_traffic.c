/* How jobs are judged heavy on memory. The counts are simulated. */
#include "daemon/sched/traffic.h"
#include "tests/helpers/unit.h"

static void judges_by_cache_misses_with_a_gap(void **state)
{
    (void)state;
    board.config.heavy_bytes_a_second = 64000;
    struct job job = {0};
    static const struct {
        int64_t misses;
        enum traffic verdict;
    } steps[] = {{900, TRAFFIC_QUIET}, {1100, TRAFFIC_HEAVY}, {900, TRAFFIC_HEAVY}, {400, TRAFFIC_QUIET}};
    for (size_t i = 0; i < REGUL_COUNT(steps); i++) {
        traffic_count(&job, steps[i].misses, REGUL_SECOND);
        assert_int_equal(job.traffic, steps[i].verdict);
    }
}

static void blames_the_largest_job_alone_and_forgives_it(void **state)
{
    (void)state;
    static struct job small = {.running = true}, large = {.running = true, .record.resident_bytes = 1 << 30};
    static struct program program = {.claim = {.cores = 1, .memory_bound = true, .slowdown = 1.5F}};
    board.config.heavy_slowdown_percent = 15;
    board.programs[board.program_count++] = &program;
    board.jobs[board.job_count++] = &small;
    board.jobs[board.job_count++] = &large;
    traffic_watch(300 * REGUL_MS);
    assert_int_equal(large.traffic, TRAFFIC_UNKNOWN);
    traffic_watch(300 * REGUL_MS);
    program.claim.slowdown = 1.05F;
    traffic_watch(REGUL_SECOND);
    assert_int_equal(large.traffic, TRAFFIC_HEAVY);
    assert_int_equal(small.traffic, TRAFFIC_QUIET);
    board.now_ns += 31 * REGUL_SECOND;
    traffic_watch(0);
    assert_int_not_equal(large.traffic, TRAFFIC_HEAVY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(judges_by_cache_misses_with_a_gap),
                                       cmocka_unit_test(blames_the_largest_job_alone_and_forgives_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
