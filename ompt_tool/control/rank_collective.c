#include "ompt_tool/control/rank_collective.h"

#include "libregul/base/util.h"
#include "ompt_tool/control/rank_wait.h"
#include "ompt_tool/control/ranks.h"

#define MOST_PROBES 16
#define UNCOUNTED UINT64_MAX /* there is no room for the kind, so nobody can wait for it */
#define POLLS_PER_CLOCK_READ 64

/* It grows after a wait that timed out only because a rank was that late. */
static int64_t time_limit_ns = 10 * REGUL_SECOND;

struct arrivals {
    const struct regul_collective *call;
    uint64_t number;
    int next;                       /* the awaited ranks before this one have come */
    struct regul_eventcount *event; /* of that one */
    unsigned polls;
    int64_t began_ns;
    bool timed_out;
};

/* Returns the kind's entry, or the empty one where it belongs, or NULL. */
static struct regul_collective_count *find_count(struct regul_rank *rank, uint64_t kind)
{
    for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
        struct regul_collective_count *count =
            &rank->collectives[((kind >> 32) + probe) % REGUL_COLLECTIVE_KINDS];
        uint64_t found = count->kind;
        if (found == (kind | 1) || !found)
            return count;
    }
    return NULL;
}

uint64_t rank_collective_arrive(uint64_t kind)
{
    struct regul_collective_count *count = rank_table.own ? find_count(rank_table.own, kind) : NULL;
    if (!count)
        return UNCOUNTED;
    if (!count->kind)
        count->kind = kind | 1;
    uint64_t number = atomic_load_explicit(&count->calls, memory_order_relaxed) + 1;
    atomic_store_explicit(&count->calls, number, memory_order_relaxed);
    if (rank_table.memory->long_waits > 0) {
        atomic_thread_fence(memory_order_seq_cst); /* a sleeper prepares its wait, and then reads the count */
        regul_eventcount_signal(&rank_table.own->arrival);
    }
    return number;
}

static bool has_come(struct regul_rank *rank, uint64_t kind, uint64_t number)
{
    const struct regul_collective_count *count = find_count(rank, kind);
    return !count || (count->kind == (kind | 1) && count->calls >= number) || rank->state == REGUL_RANK_ENDED;
}

static bool all_have_come(struct arrivals *arrivals)
{
    const struct regul_collective *call = arrivals->call;
    for (; arrivals->next < call->awaited_count; arrivals->next++) {
        struct regul_rank *rank = &rank_table.memory->ranks[call->awaited[arrivals->next]];
        arrivals->event = &rank->arrival;
        if (!has_come(rank, call->kind, arrivals->number))
            return false;
    }
    return true;
}

/* If the call does not synchronize, a third rank could have ended it already, and the awaited rank may be
 * waiting for that one. */
static bool may_hold_up_others(const struct arrivals *arrivals)
{
    const struct regul_collective *call = arrivals->call;
    return !call->synchronizes && rank_table.memory->ranks[call->awaited[arrivals->next]].long_waits > 0;
}

static bool is_over(void *context)
{
    struct arrivals *arrivals = context;
    if (all_have_come(arrivals))
        return true;
    arrivals->call->progress();
    if (++arrivals->polls % POLLS_PER_CLOCK_READ == 0) {
        int64_t now_ns = regul_now_ns();
        arrivals->began_ns = arrivals->began_ns ? arrivals->began_ns : now_ns;
        arrivals->timed_out = now_ns - arrivals->began_ns > time_limit_ns;
    }
    return arrivals->timed_out || rank_table.memory->counts_differ || may_hold_up_others(arrivals);
}

bool rank_collective_await(const struct regul_collective *call, uint64_t number)
{
    struct arrivals arrivals = {.call = call, .number = number};
    if (number != UNCOUNTED)
        rank_wait(is_over, &arrivals, &arrivals.event);
    return !arrivals.timed_out;
}

void rank_collective_check(const struct regul_collective *call, uint64_t number)
{
    if (call->synchronizes && all_have_come(&(struct arrivals){.call = call, .number = number}))
        time_limit_ns *= 4;
    else
        rank_collective_stop();
}

void rank_collective_stop(void)
{
    if (rank_table.own && !rank_table.memory->counts_differ &&
        !atomic_exchange(&rank_table.memory->counts_differ, true))
        process_note(
            "the ranks' collective calls could not be matched, so no cores were lent in them from then on");
}
