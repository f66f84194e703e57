/* Makes an idle worker a carrier, so that carry needs no threads of its own.
 *
 * The worker sleeps in the runtime. A signal calls it out, and it stays in the handler, on a stack of
 * regul's, while there are carried calls. It returns to the runtime's sleep when it is dismissed, or by
 * itself after a while without work, so a runtime that wants its workers back is at most delayed.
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

/* Runs the shares from first to before end. Returns whether the carrier may spin while it awaits its next
 * order. */
typedef bool carrier_work(struct team *team, unsigned serial, int first, int end);

struct worker_carrier {
    _Alignas(64) _Atomic uint64_t order; /* a call's serial, and a range of shares */
    atomic_uint orders;                  /* rises with each order and dismissal */
    atomic_bool asleep;

    _Alignas(64) atomic_uint presence;
    atomic_bool in_handler;
    char *stack; /* its lowest address, or NULL */
    struct team *team;
    const atomic_bool *announced; /* the master has a carried call, or is about to */
    carrier_work *work;
    void *handler_context;
};

static inline bool worker_carrier_is_present(const struct worker_carrier *carrier)
{
    return carrier->presence == PRESENT;
}

/* Maps the stack if need be, and lets the worker answer its next signal. Returns false without memory. */
bool worker_carrier_call(struct worker_carrier *carrier, struct team *team, const atomic_bool *announced,
                         carrier_work *work);

/* The worker calls this in the handler of regul's signal. If it is called and was idle, it carries until it
 * leaves. Otherwise it returns at once, and the signal must be repeated. */
void worker_carrier_answer(struct worker_carrier *carrier, ucontext_t *context);

void worker_carrier_assign(struct worker_carrier *carrier, unsigned serial, int first, int end);

/* Any thread may call it. The worker first finishes the phase that it is carrying. */
void worker_carrier_dismiss(struct worker_carrier *carrier);

/* Dismisses the worker, waits a while for it to leave, and frees its stack. Any thread may call it once no
 * call can be carried. */
void worker_carrier_free(struct worker_carrier *carrier);

static inline bool worker_carrier_owns(const struct worker_carrier *carrier, const void *address)
{
    return carrier->in_handler && (uintptr_t)address - (uintptr_t)carrier->stack < WORKER_CARRIER_STACK_BYTES;
}
