#include "ompt_tool/fold/fiber.h"

#include "libregul/base/guard.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

/* On a smaller stack, a share might need the part that it leaves to its worker. */
#define MIN_STACK_BYTES (16 * IDLE_WORKER_STACK_BYTES)

/* Its address tells regul's own SIGSYS from one that the program queues. */
static char preemption_tag;

static void *fiber_main(void *argument)
{
    struct thread_slot *slot = argument;
    struct fiber *fiber = &slot->fiber;
    fiber->begun = true;
    fiber_begin_share(slot->team, &fiber->share);
    slot->team->carry.body(slot->team, &fiber->share);
    self.share = NULL;
    fiber->begun = false;
    return fiber->carrier_context;
}

void fiber_enter(struct thread_slot *slot)
{
    struct fiber *fiber = &slot->fiber;
    if (fiber->begun)
        cpu_switch(&fiber->carrier_context, fiber->context);
    else
        cpu_start(&fiber->carrier_context, fiber->stack_top, fiber_main, slot);
}

/* On its worker's own stack, a share is within the bounds that interpreters and garbage collectors check. */
void fiber_find_stack(struct thread_slot *slot)
{
    struct fiber *fiber = &slot->fiber;
    void *bottom;
    size_t size = thread_stack(slot->entry->thread, &bottom);
    char *top = cpu_stack_below(slot->frame, IDLE_WORKER_STACK_BYTES);
    bool usable =
        GUARD(carry_small_stacks, size >= MIN_STACK_BYTES) && (uintptr_t)top - (uintptr_t)bottom < size;
    fiber->stack_bottom = usable ? bottom : NULL;
    fiber->stack_top = usable ? top : NULL;
    fiber->stack_for = slot->tid;
}

void fiber_preempt(const struct thread_slot *slot)
{
    struct thread_entry *entry = slot->fiber.carrier;
    if (!entry || !entry->carrier.dispatches || entry->carrier.borrowed != slot || system_calls_forbidden)
        return;
    entry->carrier.was_preempted = true;
    siginfo_t info = {.si_signo = SIGSYS, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = &preemption_tag;
    RAW_SYSCALL(SYS_rt_tgsigqueueinfo, RAW_SYSCALL(SYS_getpid, 0), entry->tid, SIGSYS, (long)&info);
}

/* Beyond the limit on pending signals, the kernel delivers the signal without its details. */
bool fiber_is_preemption(const struct carrier *carrier, const siginfo_t *info)
{
    return info->si_code == SI_QUEUE ? info->si_value.sival_ptr == &preemption_tag
                                     : GUARD(limit_pending_signals, carrier->was_preempted) &&
                                           info->si_code == SI_USER && !info->si_pid;
}
