/* A thread of regul's own that carries shares beside the master. Only the master calls these functions,
 * except that any thread may stop a helper once regul has stood down. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "ompt_tool/process/threads.h"

struct helper;
struct team;

/* Runs the shares from first to before end. Returns whether the helper may spin while it awaits its next
 * order. */
typedef bool helper_work(struct helper *helper, unsigned serial, int first, int end);

struct helper {
    _Alignas(64) _Atomic uint64_t order; /* a call's serial, and a range of shares */
    atomic_uint orders;                  /* how many there have been */
    atomic_bool asleep;
    atomic_bool started;
    struct own_thread thread;
    struct team *team;
    helper_work *work;
    unsigned placed_for; /* see turns_place_helper */
};

bool helper_start(struct helper *helper, struct team *team, helper_work *work);

void helper_assign(struct helper *helper, unsigned serial, int first, int end);

/* Ends the thread, if there is one, and waits for that. */
void helper_stop(struct helper *helper);
