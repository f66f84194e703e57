/* A share is the part of a call that one thread number runs. regul "serves" a share when it answers the
 * share's OpenMP calls in place of the runtime. It does so for a carried share, for a nested team of one
 * within it, and where no runtime is loaded. This module has such a share's state, and divides its loops. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "ompt_tool/loader/runtime.h"

struct thread_slot;
struct team;

/* The first three have omp_sched_t's values. */
enum loop_kind {
    LOOP_STATIC = 1,
    LOOP_DYNAMIC,
    LOOP_GUIDED,
    LOOP_RUNTIME
};

/* Values are stored as 64 bits that wrap around, whatever the counter's type. */
struct loop {
    enum loop_kind kind;
    uint64_t count, chunk; /* in iterations; a static loop may have no chunk size */
    uint64_t start, step, end;
};

struct share {
    int number, size;
    int level;
    int max_threads, dynamic; /* as the share has set them, or else 0 and -1 */
    struct team *team;        /* whose carried call this is or lies within, or NULL */
    struct thread_slot *slot; /* in that team */
    struct runtime *runtime;  /* of that team */
    bool joined;              /* it has gone home, and the runtime knows it too: see home.h */
    int real_levels;          /* regions within it that the runtime has started */
    bool in_loop; /* regul serves the current loop. Otherwise the runtime has begun it, and goes on with it */
    struct share *outer;
    struct loop loop;
    uint64_t rounds; /* the chunks of a static loop that it has taken */

    /* Tickets number the iterations of all dynamic constructs of a call in one sequence, and the team counts
     * those that have been taken. So a share may be any number of constructs ahead of another. */
    uint64_t first_ticket, next_first_ticket;
    _Atomic uint64_t *tickets;
    _Atomic uint64_t own_tickets;

    void *broadcast; /* used in share 0 alone, by serve_broadcast */
    void *partial;   /* its part of a reduction */
    int reducing;    /* how it takes part in a reduction */
};

/* What the calling thread is running. Like all thread-local data, a carried share sees its worker's copy. */
extern _Thread_local struct thread_self {
    struct share *share; /* the innermost that regul serves, or NULL */
    struct team *teams;  /* those that this thread is the master of, one for each runtime */
    struct thread_slot *slot;
    unsigned epoch, wait_change; /* the values in struct launch that it has acted on */
    bool inside;                 /* it runs a share of a regulated call as a real thread */
    unsigned barriers;           /* that it has reached in that share */
} self;

/* Starts and ends a nested team of one on the calling thread. */
void share_push(struct share *share);
struct share *share_pop(void);

/* Gives a loop the schedule that the runtime has for the calling thread. */
void share_read_schedule(const struct runtime *runtime, struct loop *loop);

/* The loop's kind must not be LOOP_RUNTIME. */
void share_begin_loop(struct share *share, struct loop loop);

/* The share's part of a static loop that has no chunk size. */
void share_even_part(const struct share *share, uint64_t count, uint64_t *first, uint64_t *last);

/* Takes the share's next iterations, from *first to before *last. Returns false if there are none left. */
bool share_next_chunk(struct share *share, uint64_t *first, uint64_t *last);

/* Whether this share is the first to reach a single construct. */
bool share_take_single(struct share *share);
