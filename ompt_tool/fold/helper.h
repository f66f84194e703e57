/* A thread that carries shares beside the master. The master starts and stops it, and only one thread assigns
 * it. */
#ifndef REGUL_TOOL_FOLD_HELPER_H
#define REGUL_TOOL_FOLD_HELPER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct team;

struct helper {
    _Alignas(64) _Atomic uint64_t order; /* a call's serial, and a range of shares */
    atomic_uint orders;                  /* counts them */
    atomic_bool asleep;
    atomic_uint tid; /* 0 while there is no thread */
    pthread_t thread;
    struct team *team;
};

/* Makes sure that the thread runs. */
bool helper_start(struct helper *helper, struct team *team);

void helper_assign(struct helper *helper, unsigned serial, int first, int end);

/* Ends the thread, if there is one, and waits for that. */
void helper_stop(struct helper *helper);

#endif
