/* One thread number's view of a call that regul serves in place of the runtime: a carried share, a nested
 * team of one within it, or the only share where no runtime is loaded. */
#ifndef REGUL_TOOL_FOLD_SHARE_H
#define REGUL_TOOL_FOLD_SHARE_H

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

/* Values are held as 64 bits that wrap around, whatever the counter's type. */
struct loop {
    enum loop_kind kind;
    uint64_t count, chunk; /* in iterations; a static loop may have no chunk size */
    uint64_t start, step, end;
};

struct share {
    int number, size;
    int level;
    int max_threads, dynamic; /* what the share has set: 0 and -1 until then */
    struct team *team;        /* whose carried call this is or lies within, or NULL */
    struct thread_slot *slot; /* in that team */
    struct runtime *runtime;  /* of that team */
    bool joined;              /* the runtime knows this share too: see fold/home.h */
    int real_levels;          /* regions within it that the runtime has started */
    bool in_loop; /* that regul serves. Otherwise the runtime has begun the loop, and goes on with it */
    struct share *outer;
    struct loop loop;
    uint64_t rounds; /* chunks of a static loop that it has had */

    /* The iterations of all dynamic constructs in a call are numbered in one sequence, and the team counts
     * those that are taken. A share may thus be any number of constructs ahead of another. */
    uint64_t first_ticket, next_first_ticket;
    _Atomic uint64_t *tickets;
    _Atomic uint64_t own_tickets;

    void *offer;   /* in share 0: what one share shows the others at a barrier */
    void *partial; /* its part of a reduction */
    int reducing;  /* how it takes part in a reduction */
};

/* Starts and ends a nested team of one on the calling thread. */
void share_push(struct share *share);
struct share *share_pop(void);

void share_barrier(struct share *share);

/* Reads a query that has no argument as the share's master would. Returns false if the master's answer no
 * longer holds for the share, which must then ask for itself. */
bool share_ask(const struct share *share, enum entry entry, int *answer);

/* Whether a region within the share is sure to get a team of one. */
bool share_nests_inactive(const struct share *share);

/* Gives a loop the schedule that the runtime has for the calling thread. */
void share_read_schedule(const struct runtime *runtime, struct loop *loop);

void share_begin_loop(struct share *share, struct loop loop);

/* The share's part of a static loop that has no chunk size. */
void share_even_part(const struct share *share, uint64_t count, uint64_t *first, uint64_t *last);

/* Takes the share's next iterations, from *first to before *last. Returns false if there are none left. */
bool share_next_chunk(struct share *share, uint64_t *first, uint64_t *last);

/* Whether this share is the first to reach a single construct. */
bool share_take_single(struct share *share);

/* The same call's share with that number. */
struct share *share_sibling(struct share *share, int number);

/* Waits for the one share that offers a pointer, and returns it. It is valid until the next barrier. */
void *share_broadcast(struct share *share, bool offers, void *pointer);

#endif
