/* Folding by carry. The master, and a helper for each further core, run the shares one after another and
 * switch at barriers. A share has a stack of its own, and the thread pointer and floating-point mode of the
 * idle worker that it stands for, so its thread-local state is that worker's. */
#ifndef REGUL_CARRY_H
#define REGUL_CARRY_H

#include <stddef.h>

#include "ompt_tool/helper.h"
#include "ompt_tool/share.h"

struct fiber {
    _Alignas(64) atomic_uint turn; /* the phase in which it may be resumed; even while it runs */
    bool begun;                    /* its share is under way, and goes on from its context */
    void *context, *carrier_context;
    struct share share;
    char *stack;
    size_t stack_size;
    pid_t stack_for;                /* the worker whose stack it is as large as */
    struct helper carrier, rescuer; /* for the shares from this one on, and for this one alone */
};

struct carry {
    /* A phase runs from one barrier to the next. Phases are odd, and are counted across calls. */
    _Alignas(64) atomic_uint phase;
    atomic_uint serial; /* of the running or the next call */
    atomic_int arrived, sleepers;
    _Atomic uint64_t tickets;

    _Alignas(64) atomic_uint open_serial; /* equals serial while a call runs */
    _Atomic int size, carriers;
    int own_end; /* the master's shares end before this one */
    bool sampled;
    bool rescue_incomplete; /* a thread could not be started, so the monitor tries again */
    void (*body)(struct team *team, struct share *share);
    struct loop first_loop; /* of a combined construct, if it has a kind */
};

/* Readies the stacks and helpers for a call. Returns false if it has to run on the real threads. */
bool carry_prepare(struct team *team, int size, int carriers);

/* Starts the call. The caller then runs share 0, and each other share runs the body. */
void carry_begin(struct team *team, void (*body)(struct team *, struct share *),
                 const struct loop *first_loop);

/* Runs what is left of the other shares, and returns when all have ended. */
void carry_end(struct team *team);

void carry_barrier(struct team *team, int number);

/* Gives each share of the running call a thread of its own. The monitor calls it, holding the pins' lock. */
void carry_rescue(struct team *team);

/* A helper's work: runs the shares from first to before end, until the call with that serial is over. */
void carry_serve(struct team *team, unsigned serial, int first, int end);

/* Ends the helpers. */
void carry_dismiss(struct team *team);

#endif
