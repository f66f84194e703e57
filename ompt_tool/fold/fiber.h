/* Runs a carried share on the stack of its idle worker, as a coroutine of whichever thread resumes it. */
#pragma once

#include "ompt_tool/fold/team.h"

/* A share leaves this much of its worker's stack to the idle worker, below the runtime's own frames. */
#define IDLE_WORKER_STACK_BYTES (32 << 10)

/* Resets a share for a new call, and makes it the calling thread's. */
static inline void fiber_begin_share(struct team *team, struct share *share)
{
    struct carry *carry = &team->carry;
    share->size = atomic_load_explicit(&carry->size, memory_order_relaxed);
    share->max_threads = 0;
    share->dynamic = -1;
    share->joined = share->in_loop = false;
    share->next_first_ticket = 0;
    self.share = share;
    if (carry->first_loop.kind)
        share_begin_loop(share, carry->first_loop);
}

/* Call it before a share begins, and not again while it runs. */
static inline void fiber_inherit_fp_mode(struct thread_slot *slot)
{
    if (team_inherits_fp_mode(slot->team))
        slot->fp_mode = slot->team->carry.fp_mode;
}

/* Finds the fiber's place on its worker's stack. Leaves stack_top NULL if that stack is too small. */
void fiber_find_stack(struct thread_slot *slot);

/* If a new thread will be a worker of one of the caller's teams, this makes *larger a copy of its attributes
 * with IDLE_WORKER_STACK_BYTES more stack, and returns that. So a carried share has all the stack that the
 * user asked for. Otherwise it returns the attributes. Do not destroy the copy. */
const pthread_attr_t *fiber_enlarge_stack(const pthread_attr_t *attributes, const void *start,
                                          pthread_attr_t *larger);

/* Starts or resumes the slot's share, and returns when it stops. The caller has the share's thread pointer.
 */
void fiber_enter(struct thread_slot *slot);

/* Sends SIGSYS to the thread that runs the slot's share, so that the share goes home at once. The request may
 * be ignored, and must then be repeated. */
void fiber_preempt(const struct thread_slot *slot);
