/* Folding by carry. The runtime takes its workers to be idle. The carriers, which are the master and one
 * worker for each further core, run the shares one after another and switch between them at barriers. A share
 * runs with the thread pointer, the floating-point mode and the stack of the worker that it stands for. Where
 * that is not enough, the shares move to their workers: see home.h. The master calls these functions, unless
 * they say otherwise. */
#pragma once

#include "ompt_tool/fold/team.h"

/* Prepares the stacks and carriers for a call. Returns why it has to run on the real threads. If it returns
 * NULL, the call must be carried. */
const char *carry_prepare(struct team *team, int size, int carriers);

/* Sets how long several carriers spin, when they wait for each other or for the next call. */
void carry_set_spin(struct team *team, int64_t spin_ns);

/* Starts the call. The caller then runs share 0, and each other share runs the body. */
void carry_begin(struct team *team, void (*body)(struct team *, struct share *),
                 const struct loop *first_loop);

/* Runs what is left of the other shares, and returns when all have ended. */
void carry_end(struct team *team);

/* Each share calls this. It returns false if the shares have gone home instead, and must meet at the
 * runtime's barrier. */
bool carry_barrier(struct team *team, int number);

/* Any thread calls this for sched_yield, with the address that called that. If it runs a carried share, the
 * carrier's other shares run meanwhile, since it may be waiting for one. Otherwise it returns false. */
bool carry_yield(const void *caller);

/* Any thread may call it once no call can be carried. */
void carry_free_carriers(struct team *team);
