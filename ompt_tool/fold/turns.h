/* Folding by turns. The real threads are pinned to k CPUs and wait asleep, so the kernel hands a CPU to the
 * next thread wherever one would wait, and takes it from one that waits by hand. The CPUs come from the union
 * of the threads' own masks, so a bound team stays where the user has put it. Nothing here changes errno. */
#ifndef REGUL_TOOL_FOLD_TURNS_H
#define REGUL_TOOL_FOLD_TURNS_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct thread_slot;
struct team;

struct pins {
    pthread_mutex_t lock;
    _Atomic int cores;    /* 0 while no thread is to be pinned */
    cpu_set_t cpus;       /* the choice */
    _Atomic bool refused; /* the kernel will not pin the threads */
    _Atomic bool loose;   /* the master is left free, and the others follow it */
    _Atomic bool roaming; /* a bound master may use all the allowed CPUs, between calls too */

    /* What the last survey has found. */
    cpu_set_t allowed;  /* the union of the threads' own masks */
    _Atomic bool bound; /* those masks differ */
    atomic_uint surveys, epoch;
    _Atomic int size;
};

/* Reads the threads' own masks, if they may have changed. Returns whether it did. The master calls it. */
bool turns_survey(struct team *team);

/* The program has set a thread's mask. Pins each pinned team again, within its new CPUs. */
void turns_follow_masks(void);

/* Chooses the CPUs for the master's next call. Pinning the master costs more than a short call. It may be
 * left loose where no idle CPU will draw it away. */
void turns_prepare(struct team *team, int cores, bool loose);

/* Pins the calling thread, which has that seat, if the team is to be pinned. */
void turns_join(struct thread_slot *slot);

/* Another thread is taking the seat. Gives the last one its own mask back. */
void turns_vacate(struct thread_slot *slot);

/* Gives the master its own mask back. The workers stay pinned for the next call. */
void turns_finish(struct team *team);

/* Pins a team in the middle of a call, and sets it free again. The master calls them. */
void turns_gather(struct team *team, int cores, int size);
void turns_disband(struct team *team);

/* Pins a running carried call, so that going home adds no cores. The caller holds the lock. */
void turns_confine(struct team *team, int cores);

/* The kernel tends to wake a thread on its waker's CPU, where two that spin stall each other for
 * milliseconds. This keeps the sleeping workers off the master's CPU until each calls turns_settle as its
 * share begins. */
void turns_scatter(struct team *team, int size);
void turns_settle(struct thread_slot *slot);

/* Programs that are bound alike all have their master on one CPU. So a bound master whose team is folded may
 * run on any of the team's CPUs, until an unfolded call, or a serial phase with no other program
 * competing. */
void turns_set_roaming(struct team *team, bool roaming);

/* Lets the calling helper run on all the team's CPUs. Returns the count of surveys that this rests on. */
unsigned turns_place_helper(struct team *team);

/* Unpins every thread. */
void turns_release(struct team *team);
void turns_release_locked(struct team *team);

/* Does the same, and ends the master's roaming. */
void turns_stop(struct team *team);

/* Moves a pinned team to idle CPUs, if there are any. */
void turns_move(struct team *team, const cpu_set_t *idle);

#endif
