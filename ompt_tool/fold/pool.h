/* The real threads that the runtime keeps for a team, and a slot for each of their thread numbers. */
#pragma once

#include "libregul/policy/types.h"
#include "ompt_tool/arch/tiles.h"
#include "ompt_tool/fold/share.h"
#include "ompt_tool/fold/thread_table.h"
#include "ompt_tool/fold/worker_carrier.h"

#define MAX_TEAM REGUL_MAX_CORES

/* A fiber's turn says who may run it. An odd value is the superstep in which a carrier may resume it. */
enum {
    TURN_RUNNING = 0, /* a carrier is running it */
    TURN_CLAIMED = 2, /* only its own worker may take it */
    TURN_HOME = 4,    /* its own worker has taken it */
};

/* A carried share with its stack and registers. The thread that has taken the turn owns the plain fields. */
struct fiber {
    _Alignas(64) atomic_uint turn;
    bool begun;      /* the share is under way, and resumes from its context */
    bool wants_home; /* it has stopped in order to move to its worker, and not at a barrier */
    bool yielded;    /* it has stopped only to let other shares run, and goes on in the same superstep */
    bool arrived; /* its worker found it finished, or at the barrier that ends the last carried superstep */
    void *context, *carrier_context;
    struct thread_entry *_Atomic carrier; /* the last thread that ran it */
    atomic_int handlers;                  /* the signal handlers that its worker is running */
    void *_Atomic paused_at;              /* its stack pointer, while its carrier runs a signal handler */
    struct share share;
    char *stack_bottom, *stack_top;
    pid_t stack_for;              /* the worker whose stack that is */
    struct worker_carrier worker; /* the share's own, when it carries a block that begins with this share */
};

/* The counter readings of one share in a sampled call. The thread that runs the share writes them, and the
 * master collects them after the call. */
struct share_sample {
    bool running, failed;
    clockid_t clock;
    int64_t began_ns, busy_ns, events;
};

/* One thread number. Slots are never freed. */
struct thread_slot {
    /* The real thread that last had this number. It writes these when its share begins. */
    _Atomic pid_t tid; /* 0 once it has ended */
    struct thread_entry *_Atomic entry;
    void *thread_pointer;
    void *frame;        /* about where on its stack the runtime calls a share */
    bool blocks_sigsys; /* when the pool was last parked */
    int cpu;            /* where it last ran unfolded, on a machine with NUMA nodes */

    /* The thread that runs the share writes these. */
    uint64_t fp_mode;
    struct cpu_tiles tiles;
    bool fp_carried; /* a carried share has changed the mode or the tiles since the real thread last ran */
    struct share_sample sample;

    /* turns.c owns these. */
    bool spread;         /* the thread is kept off the master's CPU until its next share begins */
    _Atomic bool pinned; /* to the team's CPUs. It changes only under the lock in struct pins */
    bool placed;         /* it has the mask of a carrier */

    struct team *team;
    struct fiber fiber;
};

/* Only the master writes this, except that workers write the three flags. Other threads read
 * it. */
struct pool {
    struct thread_entry *master; /* NULL if it could get no entry */
    int request;                 /* the team size that was last asked of the runtime, or 0 if unknown */
    _Atomic int size;            /* the slots that have a real thread */
    int binding;                 /* the proc_bind clause that placed those threads, or 0 */
    _Atomic bool masks_known;    /* no worker's mask has changed since the pool was parked */
    _Atomic bool ran_tasks;      /* since it was last primed */
    _Atomic bool changed;   /* the last real call had another size, clause or thread than the one before */
    _Atomic int slot_count; /* it rises after the new slot is complete */
    _Alignas(64) struct thread_slot *slots[MAX_TEAM]; /* workers read these at every barrier */
};

/* The entry of the slot's thread, or NULL if that has ended. */
static inline struct thread_entry *slot_thread(const struct thread_slot *slot)
{
    struct thread_entry *entry = slot->entry;
    return entry && entry->tid == slot->tid ? entry : NULL;
}
