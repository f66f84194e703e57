#include "ompt_tool/fold/fiber.h"

#include "libregul/base/guard.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/process/process.h"
#include "ompt_tool/process/threads.h"

/* On a smaller stack, a share might need the part that it leaves to its worker. */
#define MIN_STACK_BYTES (16 * IDLE_WORKER_STACK_BYTES)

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

const pthread_attr_t *fiber_enlarge_stack(const pthread_attr_t *attributes, const void *start,
                                          pthread_attr_t *larger)
{
    const struct team *team = self.teams;
    while (team && !elf_contains(&team->runtime->object, start))
        team = team->next_of_thread;
    size_t size = 0;
    if (!team || !attributes || process_stood_down || process.settings.observe ||
        process.settings.fold == REGUL_FOLD_TURNS || pthread_attr_getstacksize(attributes, &size) != 0 ||
        size < MIN_STACK_BYTES)
        return attributes;
    *larger = *attributes;
    return pthread_attr_setstacksize(larger, size + IDLE_WORKER_STACK_BYTES) == 0 ? larger : attributes;
}

void fiber_preempt(const struct thread_slot *slot)
{
    struct thread_entry *entry = slot->fiber.carrier;
    if (!entry || !entry->carrier.dispatches || entry->carrier.borrowed != slot)
        return;
    entry->carrier.must_yield = true;
    carrier_signal(entry);
}
