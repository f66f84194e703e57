#include "libregul/policy/polling.h"

#define UNWANTED_WAIT_NS (10 * REGUL_MS)
#define SLEEPS_PER_WAIT 16 /* so sleeping makes a wait longer by a sixteenth at most */
#define SHORTEST_SLEEP_NS (100 * REGUL_US)
#define LONGEST_SLEEP_NS REGUL_MS
#define LEAST_POLLS 3
#define WOKEN_POLLING_NS (30 * REGUL_US)
#define COPY_NS (4 * REGUL_US)       /* of one fragment of a large message */
#define COLD_POLL_NS (40 * REGUL_US) /* the first after a sleep misses every cache */

#define DENSE_CALL_NS (25 * REGUL_US)
#define LONGEST_TICK_NS (10 * REGUL_MS)

static const struct regul_backoff_range after_long_wait = {16 * REGUL_MS, 4 * REGUL_SECOND};

void regul_polling_add(struct regul_polling *polling, int64_t cost_ns, int64_t now_ns)
{
    if (!polling->cheapest_poll_ns || cost_ns < polling->cheapest_poll_ns)
        polling->cheapest_poll_ns = MAX(cost_ns, 1);
    if (cost_ns > 4 * polling->cheapest_poll_ns + (polling->polls++ ? COPY_NS : COLD_POLL_NS))
        polling->awake_until_ns = now_ns + REGUL_SHORT_WAIT_NS;
}

int64_t regul_polling_sleep_ns(const struct regul_polling *polling, bool core_is_wanted, int64_t now_ns)
{
    int64_t waited_ns = now_ns - polling->began_ns;
    if (polling->polls < LEAST_POLLS || now_ns < polling->awake_until_ns ||
        (!core_is_wanted && waited_ns < UNWANTED_WAIT_NS))
        return 0;
    return MIN(MAX(waited_ns / SLEEPS_PER_WAIT, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS);
}

void regul_polling_wake(struct regul_polling *polling, bool woken, int64_t now_ns)
{
    polling->polls = 0;
    polling->awake_until_ns = woken ? now_ns + WOKEN_POLLING_NS : now_ns;
}

/* A long gap in a dense stream may have been a wait that could have slept. */
void regul_call_rate_end_tick(struct regul_call_rate *rate, int64_t tick_ns)
{
    int64_t elapsed_ns = tick_ns - rate->tick_ns;
    if (rate->dense && elapsed_ns > LONGEST_TICK_NS)
        regul_backoff_extend_if_recent(&rate->not_dense, after_long_wait, REGUL_SECOND, tick_ns);
    rate->dense = elapsed_ns <= MIN(rate->calls * DENSE_CALL_NS, LONGEST_TICK_NS) &&
                  !regul_backoff_waits(&rate->not_dense, tick_ns);
    rate->tick_ns = tick_ns;
    rate->calls = 0;
}
