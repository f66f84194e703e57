/* Makes an idle worker a carrier, so that carry needs no threads of its own.
 *
 * The worker sleeps in the runtime. A signal calls it out, and it stays in the handler, on a stack of
 * regul's, while there are carried calls. It returns to the runtime's sleep when it is dismissed, or by
 * itself after a while without work, so a runtime that wants its workers back is at most delayed.
 *
 * A fork or a barrier's release is one store that all carriers poll, and each carrier reports its arrival on
 * a cache line of its own. So no thread waits for another to finish with a shared counter.
 *
 * Only the master calls these functions, unless they say otherwise. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define WORKER_CARRIER_STACK_BYTES (192 << 10)

enum presence {
    ABSENT,
    CALLED,  /* the master waits for it */
    PRESENT, /* it stays so until the end of a call that was announced before this was read */
    LEAVING, /* unless it finds a call announced */
};

struct team;

/* Runs the shares from first to before end up to their next barrier. Returns whether all have got there. */
typedef bool carrier_work(struct team *team, unsigned superstep, int first, int end);

/* What a team's carriers share. It changes only when a thread sleeps, so it stays in every cache. */
struct carrier_group {
    _Alignas(64) struct team *team;
    carrier_work *work;
    _Atomic uint64_t *released;   /* the number of releases, and below it the superstep of the last */
    const atomic_bool *announced; /* the master has a carried call, or is about to */
    _Atomic int64_t spin_ns;      /* how long a waiting thread spins before it sleeps */
    atomic_uint wakeups;          /* the workers sleep on this */
    atomic_int sleepers;          /* those of them that have a block */
    atomic_uint awaited;          /* the block for which the master sleeps, or 0 */

    _Alignas(64) uint64_t releases; /* only the master uses it */
};

struct worker_carrier {
    _Alignas(64) _Atomic uint64_t arrived; /* the last release that it has run. The master polls this */

    _Alignas(64) atomic_uint presence;
    atomic_uint block; /* its range of shares, or 0 for none */
    atomic_bool asleep, in_handler;
    char *stack; /* its lowest address, or NULL */
    struct carrier_group *group;
    uint64_t seen; /* the last release before it was called */
    void *handler_context;
};

/* Has each carrier run its block for that superstep, and releases the master's writes to them. */
void worker_carriers_release(struct carrier_group *group, unsigned superstep);

/* Waits until the carrier has run its block to the end of the released superstep, and acquires its writes.
 * Returns false if *current, which is the team's superstep, changes first. Whoever changes that must then
 * wake the master. */
bool worker_carrier_await(struct worker_carrier *carrier, const atomic_uint *current);

/* Any thread may call these. One call of the first wakes all workers. */
void worker_carriers_wake(struct carrier_group *group);
void worker_carriers_wake_master(struct carrier_group *group);

static inline bool worker_carrier_is_present(const struct worker_carrier *carrier)
{
    return carrier->presence == PRESENT;
}

/* Maps the stack if need be, and lets the worker answer its next signal. Returns false without memory. */
bool worker_carrier_call(struct worker_carrier *carrier, struct carrier_group *group);

/* The worker calls this in the handler of regul's signal. If it is called and was idle, it carries until it
 * leaves. Otherwise it returns at once, and the signal must be repeated. */
void worker_carrier_answer(struct worker_carrier *carrier, ucontext_t *context);

/* Gives it a block from the next released superstep on. A range from 0 to 0 takes its block away. Returns
 * whether the caller must wake the workers. */
bool worker_carrier_assign(struct worker_carrier *carrier, int first, int end);

/* Any thread may call it. The worker first finishes the superstep that it is carrying. Returns as the
 * function above does. */
bool worker_carrier_dismiss(struct worker_carrier *carrier);

/* Waits a while for a dismissed worker to leave, and frees its stack. Any thread may call it once no
 * call can be carried. */
void worker_carrier_free(struct worker_carrier *carrier);

static inline bool worker_carrier_owns(const struct worker_carrier *carrier, const void *address)
{
    return carrier->in_handler && (uintptr_t)address - (uintptr_t)carrier->stack < WORKER_CARRIER_STACK_BYTES;
}
