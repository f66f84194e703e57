/* A thread of regul's own that carries shares beside the master. Only the master calls these functions. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct helper;
struct team;

/* Runs the shares from first to before end. Returns whether the helper may spin while it awaits its next
 * order. */
typedef bool helper_work(struct helper *helper, unsigned serial, int first, int end);

struct helper {
    _Alignas(64) _Atomic uint64_t order; /* a call's serial, and a range of shares */
    atomic_uint orders;                  /* how many there have been */
    atomic_bool asleep;
    atomic_uint tid; /* 0 while there is no thread */
    pthread_t thread;
    struct team *team;
    helper_work *work;
    unsigned placed_for; /* see turns_place_helper */
};

/* Starts the thread unless it runs. */
bool helper_start(struct helper *helper, struct team *team, helper_work *work);

void helper_assign(struct helper *helper, unsigned serial, int first, int end);

/* Ends the thread, if there is one, and waits for that. */
void helper_stop(struct helper *helper);
