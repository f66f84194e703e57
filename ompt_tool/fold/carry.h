/* Folding by carry. The master, and a helper for each further core, run the shares one after another and
 * switch at barriers. A share runs with the thread pointer, the floating-point mode and the stack of the idle
 * worker that it stands for. Where that is not enough, the shares go home: see fold/home.h. */
#ifndef REGUL_TOOL_FOLD_CARRY_H
#define REGUL_TOOL_FOLD_CARRY_H

#include <stddef.h>

#include "ompt_tool/fold/helper.h"
#include "ompt_tool/fold/share.h"

/* A share leaves this much of its worker's stack to the idle worker, below the runtime's own frames. */
#define IDLE_WORKER_STACK_BYTES (32 << 10)

/* A share's turn is the phase in which a carrier may resume it, which is odd, or else one of these. */
enum {
    TURN_RUNNING = 0, /* on a carrier */
    TURN_CLAIMED = 2, /* only its own worker may take it */
    TURN_HOME = 4,    /* its own worker has it */
};

/* Whichever thread has the share's turn owns the plain fields. */
struct fiber {
    _Alignas(64) atomic_uint turn;
    bool begun;      /* its share is under way, and goes on from its context */
    bool wants_home; /* it has stopped for that, and not at a barrier */
    bool arrived;    /* its worker found it at the barrier that ends the last carried phase, or finished */
    void *context, *carrier_context;
    struct thread_entry *_Atomic carrier; /* the last that ran it */
    atomic_int handlers;                  /* signal handlers that its worker is running */
    void *_Atomic paused_at;              /* its stack pointer, while its carrier runs a signal handler */
    struct share share;
    char *stack_bottom, *stack_top;
    pid_t stack_for;      /* the worker whose stack that is */
    struct helper helper; /* carries the shares from this one on */
};

struct carry {
    /* A phase runs from one barrier to the next. Phases are odd, and are counted across calls. The word is
     * even while the call has a real team. */
    _Alignas(64) atomic_uint phase;
    atomic_uint serial;        /* of the running or the next call */
    _Atomic uint64_t arrivals; /* a phase, and below it how many shares have come to its end */
    atomic_int sleepers;
    atomic_bool going_home; /* a thread is starting the real team, or has done so */
    _Atomic uint64_t tickets;

    _Alignas(64) atomic_uint open_serial; /* equals serial while a call runs */
    _Atomic int size, carriers;
    int own_end; /* the master's shares end before this one */
    bool sampled;
    bool went_home;            /* in the last call */
    const char *_Atomic cause; /* what a share called that sent it home, or NULL */
    atomic_uint last_phase;    /* the one in which they went, while the call has a real team */
    void *fork_context;        /* of the thread that is starting the real team */
    void (*body)(struct team *team, struct share *share);
    struct loop first_loop; /* of a combined construct, if it has a kind */
};

/* Readies the stacks and helpers for a call. Returns NULL, or why it has to run on the real threads. */
const char *carry_prepare(struct team *team, int size, int carriers);

/* Starts the call. The caller then runs share 0, and each other share runs the body. */
void carry_begin(struct team *team, void (*body)(struct team *, struct share *),
                 const struct loop *first_loop);

/* Runs what is left of the other shares, and returns when all have ended. */
void carry_end(struct team *team);

/* Returns false if the shares have gone home instead, and must meet at the runtime's barrier. */
bool carry_barrier(struct team *team, int number);

/* Starts or resumes the seat's share, and returns when it stops. The caller has its thread pointer. */
void carry_enter_fiber(struct thread_slot *slot);

/* A helper's work: runs the shares from first to before end, until the call with that serial is over. */
void carry_serve(struct team *team, unsigned serial, int first, int end);

/* Ends the helpers. */
void carry_dismiss(struct team *team);

#endif
