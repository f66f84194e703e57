#include <stdlib.h>

#include "libregul/policy/balance.h"
#include "libregul/policy/polling.h"
#include "tests/helpers/unit.h"

static int count_cores(const short *users, int cores, int rank)
{
    int count = 0;
    for (int core = 0; core < cores; core++)
        count += users[core] == rank;
    return count;
}

static void check_division(const struct regul_rank_demand *demands, int ranks, int cores)
{
    short users[REGUL_MAX_CORES];
    regul_balance(demands, ranks, cores, users);
    for (int rank = 0; rank < ranks; rank++) {
        struct regul_part part = regul_balance_part(rank, ranks, cores);
        int count = count_cores(users, cores, rank);
        assert_true(count <= (demands[rank].lends ? 0 : MAX(part.count, demands[rank].team)));
        if (demands[rank].lends || ranks > cores)
            continue;
        assert_int_equal(count_cores(users + part.first, part.count, rank), part.count);
        assert_true(count >= demands[rank].team || count_cores(users, cores, REGUL_NO_RANK) == 0);
    }
}

static void a_busy_rank_keeps_its_part_and_no_wanted_core_is_idle(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int run = 0; run < 3000; run++) {
        struct regul_rank_demand demands[64];
        int ranks = 1 + rand_r(&seed) % 64, cores = 1 + rand_r(&seed) % 256;
        for (int rank = 0; rank < ranks; rank++)
            demands[rank] =
                (struct regul_rank_demand){rand_r(&seed) % 3 == 0, (short)(rand_r(&seed) % (cores + 1))};
        check_division(demands, ranks, cores);
    }
}

static void cores_go_where_they_save_a_round(void **state)
{
    (void)state;
    short users[16];
    const struct regul_rank_demand demands[] = {{false, 16}, {true, 16}, {false, 16}, {false, 16}};
    assert_int_equal(regul_balance(demands, 4, 16, users), 2);
    assert_int_equal(count_cores(users, 16, 0), 6);
    assert_int_equal(count_cores(users, 16, 2), 6);
}

static void poll_cheaply(struct regul_polling *polling, int64_t now_ns)
{
    for (int i = 0; i < 3; i++)
        regul_polling_add(polling, 300, now_ns);
}

static void a_wait_sleeps_sooner_if_its_core_is_wanted(void **state)
{
    (void)state;
    struct regul_polling polling = {0};
    poll_cheaply(&polling, REGUL_MS);
    assert_int_equal(regul_polling_sleep_ns(&polling, true, REGUL_MS), 100 * REGUL_US);
    assert_int_equal(regul_polling_sleep_ns(&polling, false, REGUL_MS), 0);
    assert_int_equal(regul_polling_sleep_ns(&polling, false, REGUL_SECOND), REGUL_MS);
}

static void a_wait_stays_awake_while_data_moves(void **state)
{
    (void)state;
    struct regul_polling polling = {0};
    poll_cheaply(&polling, REGUL_SECOND);
    regul_polling_add(&polling, 10 * REGUL_US, REGUL_SECOND);
    assert_int_equal(regul_polling_sleep_ns(&polling, true, REGUL_SECOND + 50 * REGUL_US), 0);
    assert_true(regul_polling_sleep_ns(&polling, true, REGUL_SECOND + REGUL_MS) > 0);
}

/* Returns whether the last of the calls went straight to MPI. */
static bool call_often(struct regul_call_rate *rate, int64_t *now_ns, int64_t apart_ns, int calls)
{
    bool dense = false;
    for (; calls > 0; calls--) {
        *now_ns += apart_ns;
        dense = regul_call_rate_add_untimed(rate) ||
                regul_call_rate_add(rate, *now_ns / (4 * REGUL_MS) * (4 * REGUL_MS));
    }
    return dense;
}

static void dense_calls_do_not_poll_unless_long_waits_come_between(void **state)
{
    (void)state;
    struct regul_call_rate rate = {0};
    int64_t now_ns = REGUL_SECOND;
    assert_false(call_often(&rate, &now_ns, 100 * REGUL_US, 1000));
    assert_true(call_often(&rate, &now_ns, REGUL_US, 20000));
    int missed_waits = 0;
    for (int step = 0; step < 200; step++) {
        missed_waits += call_often(&rate, &now_ns, REGUL_US, 20000);
        now_ns += 50 * REGUL_MS;
    }
    assert_in_range(missed_waits, 1, 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_rank_keeps_its_part_and_no_wanted_core_is_idle),
        cmocka_unit_test(cores_go_where_they_save_a_round),
        cmocka_unit_test(a_wait_sleeps_sooner_if_its_core_is_wanted),
        cmocka_unit_test(a_wait_stays_awake_while_data_moves),
        cmocka_unit_test(dense_calls_do_not_poll_unless_long_waits_come_between),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
