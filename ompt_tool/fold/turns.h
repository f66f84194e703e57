/* Folding by turns. The real threads are pinned to fewer CPUs and sleep when they wait, so the kernel runs
 * them one after another. It also preempts a thread that spins in the program's own code. The CPUs come from
 * the union of the threads' own masks, so a bound team stays where the user has put it.
 *
 * The master calls these functions, unless they say otherwise. None changes errno. */
#pragma once

#include "ompt_tool/fold/pool.h"

/* Keeping the workers off the master's CPU takes a system call or two for each, which is too slow for a
 * larger team. */
#define MAX_SPREAD_TEAM 8

/* Any thread may change this under the lock, and read the atomic fields without it. */
struct pins {
    pthread_mutex_t lock;
    const struct pool *pool;
    void (*preferred_cpus)(cpu_set_t *);
    _Atomic int cores;           /* 0 while no thread is to be pinned */
    cpu_set_t cpus;              /* the chosen ones */
    int master_cpu;              /* where the master was when they were last chosen near it */
    _Atomic bool refused;        /* the kernel will not pin the threads */
    _Atomic bool workers_only;   /* only the workers are pinned, to the CPU that the master is on */
    _Atomic bool master_unbound; /* see turns_set_master_unbound */

    cpu_set_t confinement; /* see turns_confine. It is empty if there is none */

    /* What turns_read_masks last found. */
    cpu_set_t allowed;  /* the union of the threads' own masks */
    _Atomic bool bound; /* those masks differ */
    atomic_uint mask_reads, epoch;
    _Atomic int size;
};

/* The callback names the CPUs to choose first. It is called under the lock. */
void turns_init(struct pins *pins, const struct pool *pool, void (*preferred_cpus)(cpu_set_t *));

/* Reads the threads' own masks if they may have changed, and returns whether it did. If so, it also gives
 * their union. */
bool turns_read_masks(struct pins *pins, cpu_set_t *allowed);

/* Pins the threads again after the program has changed a mask. Any thread may call it. */
void turns_repin(struct pins *pins);

/* From now on, chooses CPUs only among these, or among all if they are NULL. */
void turns_confine(struct pins *pins, const cpu_set_t *cpus);

/* The same in the middle of a call, which then has that many cores. Any thread may call it with the lock. */
void turns_confine_locked(struct pins *pins, const cpu_set_t *cpus, int cores);

/* Chooses the CPUs for the next call, and pins the workers that are known. Pinning the master costs more than
 * a short call, so it can be left unpinned where there is no idle CPU that the kernel would move it to. */
void turns_prepare(struct pins *pins, int cores, bool workers_only);

/* Each thread calls this with its slot, and is pinned if the team is. Only the master and a new worker take
 * the lock. */
void turns_pin_self(struct pins *pins, struct thread_slot *slot);

/* Gives the slot's thread its own mask back. A thread calls it before it takes over the slot. */
void turns_unpin_slot(struct pins *pins, struct thread_slot *slot);

/* Gives the master its own mask back. The workers stay pinned for the next call. */
void turns_unpin_master(struct pins *pins);

/* These pin or unpin all threads at once, while they run. */
void turns_pin_mid_call(struct pins *pins, int cores);
void turns_unpin_mid_call(struct pins *pins);

/* Pins the threads of a carried call, so that it gains no cores when its shares go home. The monitor calls
 * it, and holds the lock. */
void turns_pin_carried_locked(struct pins *pins, int cores, int size);

/* The kernel tends to wake a thread on its waker's CPU, where two that spin stall each other for
 * milliseconds. The first keeps the sleeping workers off the master's CPU. Each calls the second when its
 * share begins. */
void turns_spread_workers(struct pins *pins, int size);
void turns_end_spread(struct thread_slot *slot);

/* Programs with the same binding all have their master on the same CPU. So while a bound team is folded, its
 * master may run on any of the team's CPUs, between calls too. The monitor may turn that off. */
void turns_set_master_unbound(struct pins *pins, bool unbound);

/* Lets one of so many carriers run on any of the team's CPUs on its NUMA node, but only on fast ones if those
 * are enough, and not on the master's CPU unless that is given as -1. */
void turns_place_carrier(struct pins *pins, struct thread_slot *slot, int carriers, int master_cpu);

/* These give one carrier its own mask back, or all. A worker may call the first for itself during a call. */
void turns_release_carrier(struct pins *pins, struct thread_slot *slot);
void turns_release_carriers(struct pins *pins);

/* The monitor calls the second, and holds the lock. */
void turns_unpin_all(struct pins *pins);
void turns_unpin_all_locked(struct pins *pins);

/* Gives every thread its own mask back, that of an unbound master too. */
void turns_stop(struct pins *pins);

/* Moves a team that is pinned to busy CPUs to idle ones, if there are enough. A team that gets next to no
 * time moves to any others. The monitor calls it. */
void turns_move_to_idle(struct pins *pins, const cpu_set_t *idle, bool starved);
