/* Waits in place of MPI, which would spin. A long wait sleeps between its polls, and lends the rank's cores
 * to the other ranks and to jobs. Any thread of a rank that has joined may call these. */
#pragma once

#include "libregul/ipc/balancer.h"
#include "libregul/ipc/rank_table.h"

/* Notes the calling thread as the one that has started MPI. */
void rank_wait_prepare(void);

/* Polls until the wait is over. Before each sleep it reads from *event which event count may end that early.
 */
void rank_wait(regul_poll *poll, void *context, struct regul_eventcount *const *event);

/* These two are for a wait that a message ends. */
void rank_wait_for_message(regul_poll *poll, void *context);
void rank_wake_waiters(void);
