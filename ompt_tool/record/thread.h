/* The recorder's state for one thread: its stack of open calls, and the time that it charges to their nodes.
 * A worker's state belongs to its master and thread number, whichever real thread or carrier runs its share.
 */
#pragma once

#include "libregul/base/map.h"
#include "ompt_tool/record/part.h"

#define RECORD_FRAMES 256

/* A call whose entry and exit the recorder sees, unlike a function that it only finds by unwinding. */
struct record_frame {
    struct live_node *node;
    const void *code;
    uintptr_t stack_pointer;          /* an instrumented function's, or that of a share's or task's caller */
    const struct record_stack *stack; /* where a phase began */
    bool ended;                       /* it is closed as soon as the frames above it are */
};

/* What a thread leaves for its master to read when it arrives at a barrier. */
struct record_arrival {
    _Alignas(64) uint64_t serial;
    struct live_node *barrier, *region;
    int64_t work_ns;           /* since the last barrier */
    int64_t spent_ns, lock_ns; /* in the whole call */
};

struct record_thread {
    struct live_thread *live;
    const void *owner;
    struct live_node *cursor; /* the innermost function of the last call, or else the top frame */
    int depth;
    unsigned lost_functions, lost_phases; /* open calls that got no frame */
    bool waiting;                         /* for the team, and the master accounts for that time */
    bool by_turns, sampling;
    int64_t work_ns, spent_ns, lock_ns;
    int64_t task_wait_since_ns; /* 0 unless it waits for tasks */

    struct record_call *call; /* whose share it runs */
    int share_depth;          /* the frames up to and including the region's */
    uint64_t serial;
    const struct record_frame *base_frame; /* the share or task beyond which the stack is not searched */

    struct regul_map nodes, stacks;
    struct regul_map cache; /* regions, filtered functions, and a worker's copies of region nodes */
    struct record_stack *unwind_buffer;
    char *window;
    size_t window_used, window_count;
    bool events_lost;

    struct record_call *own_call; /* once it has been a master */
    struct record_thread *next_retired;
    struct record_arrival arrivals[2]; /* a worker can be one barrier ahead of its master's reading */
    struct record_frame frames[RECORD_FRAMES];
};

/* These return the calling thread's state, to be released after use. They return NULL if it is in use
 * already, as in a signal handler. Only the first creates it. Releasing restores errno. */
struct record_thread *record_acquire(void);
struct record_thread *record_acquire_existing(void);
void record_release(void);

/* The same for a worker's state, which is created if *worker is NULL. */
struct record_thread *record_acquire_worker(struct record_thread **worker, uint32_t master, int number);

static inline struct record_frame *record_top(struct record_thread *thread)
{
    return &thread->frames[thread->depth - 1];
}

/* What tells a node from its siblings. A named node's code is any word that stands for its name. */
struct record_key {
    enum live_kind kind;
    const void *code, *site;
    const char *name;
    enum live_role role;
    bool instrumented;
};

/* Returns NULL if the parent is NULL, or if there is no room. */
struct live_node *record_child(struct record_thread *thread, const struct live_node *parent,
                               struct record_key key);

/* Charges the time up to now to the node, unless the thread is waiting. */
void record_charge(struct record_thread *thread, struct live_node *node, int64_t now_ns);

/* Opens a frame for a node below the top one, and returns it, or NULL. An untraced one writes no events. */
struct record_frame *record_enter(struct record_thread *thread, struct live_node *node, int64_t now_ns,
                                  bool untraced);

/* Closes frames until that many are left. */
void record_leave(struct record_thread *thread, int depth, int64_t now_ns, bool untraced);

/* Adds to the trace, if there is one. See events.c. */
void record_event(struct record_thread *thread, enum live_event_type type, live_ref subject, int64_t at_ns,
                  const union live_details *details);

void record_thread_after_fork(void);
