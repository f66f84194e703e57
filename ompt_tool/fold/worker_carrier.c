#include "ompt_tool/fold/worker_carrier.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

#define STAY_NS (20 * REGUL_MS)
#define LEAVE_POLLS 1000
#define LIBC_LOCK_CONTENDED 2
#define LIBGOMP_LOCK_CONTENDED (-1)

/* While it waits for work, the worker's own share may be running elsewhere with its thread-local data. So
 * nothing that the worker runs here may use those. */

static char *map_stack(void)
{
    SYSTEM_CALLS_OR_RETURN(NULL);
    char *stack = mmap(NULL, WORKER_CARRIER_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    mprotect(stack, getpagesize(), PROT_NONE); /* the stack works without its guard page too */
    return stack;
}

bool worker_carrier_call(struct worker_carrier *carrier, struct team *team, const atomic_bool *announced,
                         carrier_work *work)
{
    if (!carrier->stack) {
        carrier->team = team;
        carrier->announced = announced;
        carrier->work = work;
        carrier->stack = map_stack();
    }
    if (carrier->stack)
        carrier->presence = CALLED;
    return carrier->stack;
}

static bool change_presence(struct worker_carrier *carrier, unsigned from, unsigned to)
{
    return atomic_compare_exchange_strong(&carrier->presence, &from, to);
}

/* The store comes before the load. The master announces a call and then reads the presence, so one of the two
 * sees the other. */
static void leave_unless_needed(struct worker_carrier *carrier)
{
    if (change_presence(carrier, PRESENT, LEAVING))
        change_presence(carrier, LEAVING, *carrier->announced ? PRESENT : ABSENT);
}

static void sleep_until_ordered(struct worker_carrier *carrier, unsigned seen)
{
    carrier->asleep = true; /* before the load below, since notify adds to orders and then reads this */
    while (carrier->orders == seen && carrier->presence == PRESENT) {
        futex_wait(&carrier->orders, seen, STAY_NS);
        if (carrier->orders == seen)
            GUARD(carrier_leaves_alone, leave_unless_needed(carrier));
    }
    carrier->asleep = false;
}

static void *serve_orders(void *argument)
{
    struct worker_carrier *carrier = argument;
    bool may_spin = true;
    for (unsigned seen = carrier->orders; carrier->presence == PRESENT; seen = carrier->orders) {
        uint64_t order = carrier->order; /* one from an earlier call has no effect */
        if (order)
            may_spin = carrier->work(carrier->team, order >> 32, (uint16_t)(order >> 16), (uint16_t)order);
        if (!spin_while_equal(&carrier->orders, seen, may_spin))
            sleep_until_ordered(carrier, seen);
    }
    return carrier->handler_context;
}

/* A worker that is asleep for good has done all that the next fork needs of it. One that waits for a lock, or
 * whose futex has changed, is still on its way out of the last region. */
static bool is_asleep(const ucontext_t *context)
{
    long arguments[CPU_SYSCALL_ARGUMENTS];
    context_arguments(context, arguments);
    int command = (int)arguments[1] & FUTEX_CMD_MASK, value = (int)arguments[2];
    bool for_lock =
        command == FUTEX_WAIT && (value == LIBC_LOCK_CONTENDED || value == LIBGOMP_LOCK_CONTENDED);
    return context_will_call(context, SYS_futex) && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
           !for_lock && *(const atomic_int *)arguments[0] == value;
}

void worker_carrier_answer(struct worker_carrier *carrier, ucontext_t *context)
{
    if (carrier->presence != CALLED || !is_asleep(context) || atomic_exchange(&carrier->in_handler, true))
        return;
    if (change_presence(carrier, CALLED, PRESENT)) {
        futex_wake(&carrier->presence);
        cpu_start(&carrier->handler_context, carrier->stack + WORKER_CARRIER_STACK_BYTES, serve_orders,
                  carrier);
        /* A handler of the program's may have changed the mask meanwhile. */
        GUARD(carrier_keeps_mask, RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&context->uc_sigmask,
                                              CPU_KERNEL_MASK_BYTES));
    }
    carrier->in_handler = false;
}

static void notify(struct worker_carrier *carrier)
{
    carrier->orders++;
    if (carrier->asleep)
        futex_wake(&carrier->orders);
}

void worker_carrier_assign(struct worker_carrier *carrier, unsigned serial, int first, int end)
{
    atomic_store_explicit(&carrier->order, (uint64_t)serial << 32 | (uint64_t)first << 16 | (uint64_t)end,
                          memory_order_release);
    notify(carrier);
}

void worker_carrier_dismiss(struct worker_carrier *carrier)
{
    if (carrier->presence != ABSENT && atomic_exchange(&carrier->presence, ABSENT) != ABSENT)
        notify(carrier);
}

void worker_carrier_free(struct worker_carrier *carrier)
{
    worker_carrier_dismiss(carrier);
    for (int polls = 0; carrier->in_handler && polls < LEAVE_POLLS; polls++)
        thread_sleep(REGUL_MS);
    if (carrier->stack && !carrier->in_handler && munmap(carrier->stack, WORKER_CARRIER_STACK_BYTES) == 0)
        carrier->stack = NULL;
}
