/* Lets the monitor thread follow one team's calls. If a folded call takes far longer than expected, which is
 * called an overrun, the monitor unfolds it. If no call comes for a while, the monitor marks the team idle.
 * Within a long call, each barrier interval counts as a call. */
#pragma once

#include "ompt_tool/control/claims.h"

/* After this time without a call, the program is in a serial phase. */
#define SERIAL_AFTER_NS (10 * REGUL_MS)

/* The low bits of a watch's state. The other bits count calls. */
enum {
    CALL_RUNNING = 1,
    CALL_FOLDED = 2,
    CALL_OVERRAN = 4,
    CALL_NEXT = 8
};

struct watch {
    /* The master writes these. The monitor only sets CALL_OVERRAN, and clears "urgent" and "peak_awake". */
    _Alignas(64) atomic_uint state;
    _Atomic int64_t began_ns;   /* 0 for a call that is not timed */
    _Atomic int64_t overrun_ns; /* the time after which the call overruns, or 0 for never */
    _Atomic bool urgent;        /* that time is so short that the monitor must tick fast */
    _Atomic int awake;          /* the most threads that may be runnable */
    _Atomic int peak_awake;     /* the same since the last tick, since a thread takes time to fall asleep */
    clockid_t master_clock;

    /* The monitor writes these. */
    atomic_uint seen_state;
    _Atomic int64_t seen_since_ns, overran_at_ns;
    int64_t seen_cpu_ns;
    int64_t pinned_cpu_ns; /* the team's CPU time when the load was last read, or 0 if it was not pinned */
    unsigned seen_epoch;
    int seen_awake;
    bool seen_idle;
};

static inline void watch_begin(struct watch *watch, int64_t now_ns, int64_t overrun_ns, bool folded)
{
    atomic_store_explicit(&watch->overrun_ns, overrun_ns, memory_order_relaxed);
    atomic_store_explicit(&watch->began_ns, now_ns, memory_order_relaxed);
    unsigned count = (atomic_load_explicit(&watch->state, memory_order_relaxed) | (CALL_NEXT - 1)) + 1;
    /* Releases the call's fields to the monitor. */
    atomic_store_explicit(&watch->state, count | CALL_RUNNING | (folded ? CALL_FOLDED : 0),
                          memory_order_release);
}

/* Returns whether the call has overrun. The monitor may then still hold the lock in struct pins. */
static inline bool watch_end(struct watch *watch)
{
    unsigned state = atomic_load_explicit(&watch->state, memory_order_relaxed);
    if (state & CALL_FOLDED)
        return atomic_exchange(&watch->state, state & ~(CALL_NEXT - 1)) & CALL_OVERRAN;
    atomic_store_explicit(&watch->state, state & ~(CALL_NEXT - 1), memory_order_relaxed);
    return false;
}

/* The monitor calls this at each tick. Returns whether the team has run a call since the last. */
bool watch_check(struct watch *watch, struct team *team, struct claim *claim, int64_t now_ns);
