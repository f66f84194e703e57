/* How jobs are classified as heavy users of memory bandwidth. The counts are simulated. */
#include "daemon/sched/bandwidth.h"
#include "daemon/sched/config.h"
#include "daemon/sched/programs.h"
#include "tests/helpers/unit.h"

static void classifies_by_cache_misses_with_hysteresis(void **state)
{
    (void)state;
    config.heavy_bytes_per_second = 64000;
    struct job job = {0};
    static const struct {
        double misses;
        bool heavy;
    } steps[] = {{900, false}, {1100, true}, {900, true}, {400, false}};
    for (size_t i = 0; i < REGUL_COUNT(steps); i++) {
        job.misses_per_second = steps[i].misses;
        bandwidth_classify_by_misses(&job);
        assert_int_equal(job.heavy, steps[i].heavy);
    }
}

static void blames_only_the_largest_job_and_only_for_a_while(void **state)
{
    (void)state;
    static struct job small = {.running = true}, large = {.running = true, .record.resident_bytes = 1 << 30};
    static struct program program = {.claim = {.cores = 1, .memory_bound = true, .slowdown = 1.5F}};
    config.heavy_slowdown_percent = 15;
    program_table.items[program_table.count++] = &program;
    job_table.items[job_table.count++] = &small;
    job_table.items[job_table.count++] = &large;
    bandwidth_classify_by_slowdown(300 * REGUL_MS);
    assert_false(large.heavy);
    bandwidth_classify_by_slowdown(300 * REGUL_MS);
    program.claim.slowdown = 1.05F;
    bandwidth_classify_by_slowdown(REGUL_SECOND);
    assert_true(large.heavy);
    assert_false(small.heavy);
    assert_int_equal(small.suspected_ns, 0);
    scheduler_now_ns += 31 * REGUL_SECOND;
    bandwidth_classify_by_slowdown(0);
    assert_false(large.heavy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(classifies_by_cache_misses_with_hysteresis),
                                       cmocka_unit_test(blames_only_the_largest_job_and_only_for_a_while)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
