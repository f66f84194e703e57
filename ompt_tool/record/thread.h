/* One thread's open calls, and the books that it keeps on them. A worker is known by its master and its
 * number, whichever real thread or carrier runs its share. */
#ifndef REGUL_TOOL_RECORD_THREAD_H
#define REGUL_TOOL_RECORD_THREAD_H

#include "ompt_tool/record/part.h"
#include "ompt_tool/record/table.h"

#define RECORD_FRAMES 256

/* A call that announced itself, as opposed to a function found on the stack. */
struct record_frame {
    struct live_node *node;
    const void *code;
    uintptr_t stack_pointer;          /* an instrumented function's, or that of a share's or task's caller */
    const struct record_stack *stack; /* where a phase began */
    bool ended;                       /* it waits for a frame above it */
};

/* What a thread shows its master at a barrier. */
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

    struct record_call *call; /* whose share it runs */
    int share_depth;          /* the frames up to and including the region's */
    uint64_t serial;
    const struct record_frame *bottom; /* the share or task beyond which the stack is not searched */

    struct record_table nodes, stacks, facts;
    char *window;
    size_t window_used, window_count;
    bool events_lost;

    struct record_call *own_call; /* once it has been a master */
    struct record_thread *next_retired;
    struct record_arrival arrivals[2]; /* a worker can be one barrier ahead of its master's reading */
    struct record_frame frames[RECORD_FRAMES];
};

/* The caller's books, or NULL if it has none or is already writing in them. Only the first makes new ones.
 * Releasing restores errno. */
struct record_thread *record_hold(void);
struct record_thread *record_hold_if_any(void);
void record_release(void);

/* The books of a worker, to be released like the others. They are made if *worker is NULL. */
struct record_thread *record_hold_worker(struct record_thread **worker, uint32_t master, int number);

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

/* Gives the time up to now to the node, unless the thread is waiting. */
void record_charge(struct record_thread *thread, struct live_node *node, int64_t now_ns);

/* Opens a frame for a node below the top one, and returns it, or NULL. A silent one has no events. */
struct record_frame *record_enter(struct record_thread *thread, struct live_node *node, int64_t now_ns,
                                  bool silent);

/* Closes frames until that many are left. */
void record_leave(struct record_thread *thread, int depth, int64_t now_ns, bool silent);

/* Adds to the trace, if there is one. See record_events.c. */
void record_event(struct record_thread *thread, enum live_event_type type, live_ref subject, int64_t at_ns,
                  const union live_details *details);

void record_thread_after_fork(void);

#endif
