/* A barrier for real threads that take turns. The runtime's own would spin, or else sleep at a cost of
 * several system calls. This one hands the CPU straight to a thread that has not arrived yet.
 *
 * It runs no tasks. So once a thread of the call has used a construct that may need the runtime's barrier,
 * all threads go there for the rest of the call, including those that are waiting here. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct turns_barrier {
    _Alignas(64) atomic_uint state; /* a generation, the arrivals and two flags */
};

/* Makes the barrier usable again. The master calls it between calls. */
void turns_barrier_reset(struct turns_barrier *barrier);

/* Any thread of the team may call it. */
void turns_barrier_rule_out(struct turns_barrier *barrier);

/* Returns false for all the team's threads if they must meet at the runtime's barrier instead. */
bool turns_barrier_wait(struct turns_barrier *barrier, int size, int cores);
