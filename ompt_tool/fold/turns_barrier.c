#include "ompt_tool/fold/turns_barrier.h"

#include "libregul/base/util.h"
#include "libregul/policy/backoff.h"
#include "ompt_tool/process/threads.h"

enum {
    ARRIVALS = 0x7ff,
    RULED_OUT = 0x800,
    HAS_SLEEPERS = 0x1000,
    NEXT_GENERATION = 0x2000
};

/* With more threads on a core, the waiters would mostly yield to each other. */
#define MOST_THREADS_PER_CORE 4
#define MOST_YIELDS 8
/* A yield that takes longer has given a time slice to another program, where a sleeper would be woken. */
#define SLOW_YIELD_NS REGUL_MS

static const struct regul_backoff_range without_yields = {16 * REGUL_MS, REGUL_SECOND};
static _Thread_local struct regul_backoff yield_backoff;

void turns_barrier_reset(struct turns_barrier *barrier)
{
    if (atomic_load_explicit(&barrier->state, memory_order_relaxed) & RULED_OUT)
        barrier->state = 0;
}

void turns_barrier_rule_out(struct turns_barrier *barrier)
{
    if (!(barrier->state & RULED_OUT) && atomic_fetch_or(&barrier->state, RULED_OUT) & HAS_SLEEPERS)
        futex_wake(&barrier->state);
}

static bool has_passed(unsigned state, unsigned arrived_in)
{
    return state / NEXT_GENERATION != arrived_in / NEXT_GENERATION;
}

static bool must_wait(unsigned state, unsigned arrived_in)
{
    return !has_passed(state, arrived_in) && !(state & RULED_OUT);
}

static void yield_to_others(const struct turns_barrier *barrier, unsigned arrived_in)
{
    int64_t began_ns = regul_now_ns();
    if (regul_backoff_waits(&yield_backoff, began_ns))
        return;
    for (int yields = 0; yields < MOST_YIELDS && must_wait(barrier->state, arrived_in); yields++)
        thread_yield();
    int64_t now_ns = regul_now_ns();
    if (now_ns - began_ns >= SLOW_YIELD_NS)
        regul_backoff_extend_if_recent(&yield_backoff, without_yields, without_yields.first_ns, now_ns);
}

/* The arrivals and RULED_OUT share a word, so that all threads agree on whether the last arrival came first.
 */
bool turns_barrier_wait(struct turns_barrier *barrier, int size, int cores)
{
    unsigned arrived_in = barrier->state;
    bool last;
    do {
        if (arrived_in & RULED_OUT)
            return false;
        last = (int)(arrived_in & ARRIVALS) == size - 1;
    } while (!atomic_compare_exchange_weak(&barrier->state, &arrived_in,
                                           last ? (arrived_in | (NEXT_GENERATION - 1)) + 1 : arrived_in + 1));
    if (last) {
        if (arrived_in & HAS_SLEEPERS)
            futex_wake(&barrier->state);
        return true;
    }
    if (size <= MOST_THREADS_PER_CORE * cores)
        yield_to_others(barrier, arrived_in);
    unsigned state = barrier->state;
    for (; must_wait(state, arrived_in); state = barrier->state)
        if (atomic_compare_exchange_strong(&barrier->state, &state, state | HAS_SLEEPERS))
            futex_wait(&barrier->state, state | HAS_SLEEPERS, 0);
    return has_passed(state, arrived_in);
}
