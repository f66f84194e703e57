/* The operations of a served share that involve the rest of its team or the runtime: barriers, broadcasts and
 * queries of the runtime's settings. */
#pragma once

#include "ompt_tool/fold/share.h"

void serve_barrier(struct share *share);

/* Calls a query without arguments as if from the share's master. Returns false if the master's answer no
 * longer holds for the share, which must then go home and ask the runtime itself. */
bool serve_ask_master(const struct share *share, enum entry entry, int *answer);

/* Whether a region within the share is sure to get a team of one. */
bool serve_nests_inactive(const struct share *share);

/* Does what share_begin_loop does, and also takes a loop whose schedule is chosen at run time. */
void serve_begin_loop(struct share *share, struct loop loop);

/* The share of the same call that has that thread number. */
struct share *serve_sibling(struct share *share, int number);

/* Waits for the one share that is the source, and returns its pointer. That is valid until the next barrier.
 */
void *serve_broadcast(struct share *share, bool is_source, void *pointer);
