#include "ompt_tool/fold/helper.h"

#include <signal.h>

#include "libregul/base/util.h"
#include "ompt_tool/fold/carrier.h"

#define STOP UINT64_C(0)

static void sleep_until_ordered(struct helper *helper, unsigned seen)
{
    helper->asleep = true; /* before the load below, since give_order adds to orders and then reads this */
    while (helper->orders == seen)
        futex_wait(&helper->orders, seen, 0);
    helper->asleep = false;
}

/* The kernel kills a process whose thread blocks a signal that it has caused itself. */
static void unblock_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < REGUL_COUNT(faults); i++)
        sigaddset(&set, faults[i]);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

static void serve_orders(struct helper *helper, unsigned seen)
{
    for (sleep_until_ordered(helper, seen);;) {
        seen = helper->orders;
        uint64_t order = helper->order;
        if (order == STOP)
            return;
        bool may_spin = helper->work(helper, order >> 32, (uint16_t)(order >> 16), (uint16_t)order);
        if (!spin_while_equal(&helper->orders, seen, may_spin))
            sleep_until_ordered(helper, seen);
    }
}

static void helper_main(void *argument)
{
    struct helper *helper = argument;
    struct thread_entry *entry = thread_table_add();
    unblock_faults();
    serve_orders(helper, 0);
    if (entry)
        carrier_finish(&entry->carrier);
    thread_table_remove();
}

bool helper_start(struct helper *helper, struct team *team, helper_work *work)
{
    if (helper->thread.stack) /* an earlier thread, which has not ended in time */
        return false;
    helper->team = team;
    helper->work = work;
    helper->placed_for = 0;
    helper->orders = 0;
    helper->started = thread_start(&helper->thread, "regul-carrier", helper_main, helper);
    return helper->started;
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
    if (!atomic_exchange(&helper->started, false))
        return;
    give_order(helper, STOP);
    thread_join(&helper->thread);
}
