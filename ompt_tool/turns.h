/* Folding by turns. The real threads are pinned to k CPUs and wait asleep, so the kernel hands a CPU to the
 * next thread wherever one would wait, and takes it from one that waits by hand. */
#ifndef REGUL_TURNS_H
#define REGUL_TURNS_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct seat;
struct team;

struct pins {
    pthread_mutex_t lock;
    _Atomic int cores;    /* 0 while no thread is to be pinned */
    cpu_set_t cpus;       /* the choice */
    cpu_set_t allowed;    /* every thread's own mask */
    pid_t master;         /* while it is pinned, which is only within a call */
    _Atomic bool refused; /* the threads have masks of their own, or the kernel will not pin them */
    _Atomic bool loose;   /* the master is left free, and the others follow it */
    int starting;         /* threads that are starting another, or a program, which would inherit a pin */
    int count, capacity;
    pid_t *others;
};

/* Chooses the CPUs for the master's next call. Pinning the master costs more than a short call. It may be
 * left loose where no idle CPU will draw it away. */
void turns_prepare(struct team *team, int cores, bool loose);

/* Pins a team in the middle of a call, and sets it free again. The master calls them. */
void turns_gather(struct team *team, int cores, int size);
void turns_disband(struct team *team);

/* The kernel tends to wake a thread on its waker's CPU, where two that spin stall each other for
 * milliseconds. This keeps the sleeping workers off the master's CPU until each calls turns_settle as its
 * share begins. */
void turns_scatter(struct team *team, int size);
void turns_settle(struct seat *seat);

/* Pins the calling thread, if the team is to be pinned. */
void turns_join(struct team *team, bool master);

/* Pins a running carried call, so that rescuers add no cores. The caller holds the lock. */
void turns_confine(struct team *team, int cores);

/* Pins one more thread. The caller holds the lock. */
void turns_pin(struct team *team, pid_t tid, bool master);

/* Gives the master its own mask back. The workers stay pinned for the next call. */
void turns_finish(struct team *team);

/* Gives the calling thread its own mask for a while, without a lock. Returns whether it was pinned. */
bool turns_suspend(const struct team *team);

/* The same while the caller starts a thread or a program. Nothing pins it again meanwhile. */
bool turns_begin_start(struct team *team);
void turns_end_start(struct team *team, bool was_pinned);

/* Gives every thread its own mask back. */
void turns_release(struct team *team);
void turns_release_locked(struct team *team);

/* Moves a pinned team to idle CPUs, if there are any. */
void turns_move(struct team *team, const cpu_set_t *idle);

/* The calling thread is ending, and its id may soon be another's. */
void turns_forget_thread(struct team *team);

/* Unpins the only thread of a forked child. */
void turns_after_fork(struct team *team);

#endif
