/* The process's dealings with the daemon: it claims what all its busy teams occupy, and lends the rest. */
#ifndef REGUL_TOOL_CONTROL_CLAIMS_H
#define REGUL_TOOL_CONTROL_CLAIMS_H

#include "ompt_tool/fold/team.h"

/* Takes in the cores of a call that is about to start. Returns whether that took time. */
bool claims_call(struct team *team, const struct region *region, int cores, bool trial, int64_t now_ns);

/* Tells the daemon what has been learnt about the team's current region, now and then. */
void claims_describe(struct team *team, struct region *region, int64_t now_ns);

/* Sends the claim anew. Threads outside OpenMP may keep some cores busy. */
void claims_send(void);
void claims_set_other_threads(int cores);

/* Reads the daemon's offer into the process's state. Returns whether there is a daemon. */
bool claims_poll(int64_t now_ns);

/* The cores that are lent now. */
int claims_lent(void);

void claims_preferred_cpus(cpu_set_t *cpus);
void claims_after_fork(void);

/* Claims all of the team's cores until its next claim, for a call that the monitor has unfolded. */
void claims_take_back(struct team *team);

#endif
