/* An entry for each kernel thread that runs shares. A signal handler finds it by the thread's id, since
 * the thread pointer may be another thread's. Entries are reused and never freed. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct thread_slot;

/* See affinity.h. Any thread may change it under the lock. */
struct affinity {
    pthread_mutex_t lock;
    _Atomic bool imposed; /* the kernel has regul's mask, and not the thread's own */
    int suspended;        /* how many calls need the thread's own mask at the moment */
    bool unbound;         /* its own mask was the whole cpuset, when regul last imposed one */
    cpu_set_t own, mask;
};

/* See carrier.h. Only the thread itself changes it, unless a field says otherwise. */
struct carrier {
    volatile char selector; /* the kernel reads this at every system call, once the thread dispatches */
    bool prepared, dispatches;
    _Atomic bool in_signal_handler; /* one of the program's */
    volatile bool fault_repeats;
    atomic_int senders;   /* the threads that are about to signal it. They change this, and the next three */
    _Atomic bool pending; /* a signal of regul's may not have arrived yet */
    _Atomic bool was_signalled;            /* by regul, at any time */
    _Atomic bool must_yield;               /* its share is to go home. */
    volatile bool in_own_share;            /* it is a master that runs share 0 of a carried call */
    struct thread_slot *volatile borrowed; /* whose share it is running, or about to run */
};

struct thread_entry {
    _Alignas(64) _Atomic pid_t tid; /* 0 while the entry is free */
    struct thread_entry *next;
    pthread_t thread;
    void *thread_pointer;
    struct thread_slot *slot; /* the last that it had as a worker, or NULL */
    struct carrier carrier;
    struct affinity affinity;
};

/* The calling thread's entry, or NULL. In a carried share it is that of the share's own thread. */
extern _Thread_local struct thread_entry *own_entry;

/* Gives the calling thread an entry unless it has one. Returns NULL if that fails. */
struct thread_entry *thread_table_add(void);
void thread_table_remove(void);

/* Goes through the entries that are in use. Begin with NULL. */
struct thread_entry *thread_table_next(const struct thread_entry *previous);

/* These are async-signal-safe, and return NULL for a thread that has no entry. */
struct thread_entry *thread_table_find(pid_t tid);
struct thread_entry *thread_table_find_pthread(pthread_t thread);

void thread_table_after_fork(void);
