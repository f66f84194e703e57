#include "ompt_tool/helper.h"

#include <unistd.h>

#include "ompt_tool/team.h"
#include "ompt_tool/threads.h"

#define STOP UINT64_C(0)

static void sleep_until_ordered(struct helper *helper, unsigned seen)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    helper->asleep = true; /* ordered before the load below, against the two steps of give_order */
    while (helper->orders == seen)
        futex_wait(&helper->orders, seen, 0);
    helper->asleep = false;
    pthread_sigmask(SIG_SETMASK, &helper->seat->signals, NULL);
}

static void *helper_main(void *argument)
{
    struct helper *helper = argument;
    struct team *team = helper->seat->team;
    bool carrier = helper == &helper->seat->fiber.carrier;
    unsigned seen = helper->orders;
    helper->tid = gettid();
    futex_wake(&helper->tid);
    for (sleep_until_ordered(helper, seen);;) {
        seen = helper->orders;
        uint64_t order = helper->order;
        if (order == STOP)
            return NULL;
        carry_serve(team, order >> 32, (uint16_t)(order >> 16), (uint16_t)order);
        if (!spin_while_equal(&helper->orders, seen, carrier && team->pins.cores == 0))
            sleep_until_ordered(helper, seen);
    }
}

bool helper_start(struct helper *helper, struct seat *seat)
{
    if (atomic_load_explicit(&helper->tid, memory_order_relaxed))
        return true;
    helper->seat = seat;
    if (!thread_start(&helper->thread, "regul-carrier", helper_main, helper))
        return false;
    while (!helper->tid)
        futex_wait(&helper->tid, 0, 0);
    return true;
}

static void give_order(struct helper *helper, uint64_t order)
{
    atomic_store_explicit(&helper->order, order, memory_order_release);
    helper->orders++;
    if (helper->asleep)
        futex_wake(&helper->orders);
}

void helper_assign(struct helper *helper, unsigned serial, int first, int end)
{
    give_order(helper, (uint64_t)serial << 32 | (uint64_t)first << 16 | (uint64_t)end);
}

void helper_stop(struct helper *helper)
{
    if (!helper->tid)
        return;
    give_order(helper, STOP);
    pthread_join(helper->thread, NULL);
    helper->tid = 0;
}
