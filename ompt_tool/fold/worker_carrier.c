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

bool worker_carrier_call(struct worker_carrier *carrier, struct carrier_group *group)
{
    if (!carrier->stack) {
        carrier->group = group;
        carrier->stack = map_stack();
    }
    if (carrier->stack) {
        carrier->seen = *group->released;
        carrier->presence = CALLED;
    }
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
        change_presence(carrier, LEAVING, *carrier->group->announced ? PRESENT : ABSENT);
}

void worker_carriers_wake(struct carrier_group *group)
{
    group->wakeups++;
    futex_wake(&group->wakeups);
}

/* Each store comes before the load after it. The master changes the block and then reads "asleep", and it
 * releases a superstep and then reads "sleepers". */
static void sleep_until_needed(struct worker_carrier *carrier, uint64_t seen)
{
    struct carrier_group *group = carrier->group;
    unsigned wakeups = group->wakeups;
    carrier->asleep = true;
    bool has_block = carrier->block;
    group->sleepers += has_block;
    if (carrier->presence == PRESENT && !(has_block && *group->released != seen))
        futex_wait(&group->wakeups, wakeups, STAY_NS);
    group->sleepers -= has_block;
    carrier->asleep = false;
}

/* The store comes before the load, and worker_carrier_await has them the other way round. */
static void report_arrival(struct worker_carrier *carrier, uint64_t release, unsigned block)
{
    carrier->arrived = release;
    if (carrier->group->awaited == block)
        worker_carriers_wake_master(carrier->group);
}

/* A worker that is late may pair a superstep that is over with a newer block. It then gets no share's turn.
 */
static void *serve_supersteps(void *argument)
{
    struct worker_carrier *carrier = argument;
    struct carrier_group *group = carrier->group;
    struct spin spin = {0};
    for (uint64_t seen = carrier->seen; carrier->presence == PRESENT;) {
        uint64_t release = atomic_load_explicit(group->released, memory_order_acquire);
        unsigned block = release == seen ? 0 : carrier->block;
        seen = release;
        if (block && group->work(group->team, (unsigned)release, (int)(block >> 16), (uint16_t)block)) {
            report_arrival(carrier, release, block);
            spin = (struct spin){0};
        } else if (!spin_again(&spin, group->spin_ns)) {
            if (regul_now_ns() - spin.began_ns >= STAY_NS)
                GUARD(carrier_leaves_alone, leave_unless_needed(carrier));
            sleep_until_needed(carrier, seen);
        }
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
        cpu_start(&carrier->handler_context, carrier->stack + WORKER_CARRIER_STACK_BYTES, serve_supersteps,
                  carrier);
        /* A handler of the program's may have changed the mask meanwhile. */
        GUARD(carrier_keeps_mask, RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&context->uc_sigmask,
                                              CPU_KERNEL_MASK_BYTES));
    }
    carrier->in_handler = false;
}

bool worker_carrier_assign(struct worker_carrier *carrier, int first, int end)
{
    unsigned block = (unsigned)first << 16 | (unsigned)end;
    return carrier->block != block && !atomic_exchange(&carrier->block, block) && carrier->asleep;
}

void worker_carriers_release(struct carrier_group *group, unsigned superstep)
{
    *group->released = ++group->releases << 32 | superstep;
    if (group->sleepers > 0)
        worker_carriers_wake(group);
}

bool worker_carrier_await(struct worker_carrier *carrier, const atomic_uint *current)
{
    struct carrier_group *group = carrier->group;
    uint64_t release = *group->released;
    unsigned superstep = (unsigned)release;
    for (struct spin spin = {0}; carrier->arrived != release;) {
        if (*current != superstep)
            return false;
        if (spin_again(&spin, group->spin_ns))
            continue;
        unsigned block = carrier->block;
        group->awaited = block;
        if (carrier->arrived != release && *current == superstep)
            futex_wait(&group->awaited, block, 0);
        group->awaited = 0;
    }
    return true;
}

void worker_carriers_wake_master(struct carrier_group *group)
{
    if (atomic_exchange(&group->awaited, 0))
        futex_wake(&group->awaited);
}

bool worker_carrier_dismiss(struct worker_carrier *carrier)
{
    return carrier->presence != ABSENT && atomic_exchange(&carrier->presence, ABSENT) != ABSENT &&
           carrier->asleep;
}

void worker_carrier_free(struct worker_carrier *carrier)
{
    for (int polls = 0; carrier->in_handler && polls < LEAVE_POLLS; polls++)
        thread_sleep(REGUL_MS);
    if (carrier->stack && !carrier->in_handler && munmap(carrier->stack, WORKER_CARRIER_STACK_BYTES) == 0)
        carrier->stack = NULL;
}
