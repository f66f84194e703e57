/* Feeds the model: every share of a sampled call counts the model's event on the thread that runs it. */
#ifndef REGUL_SAMPLING_H
#define REGUL_SAMPLING_H

#include "ompt_tool/team.h"

/* Around each stretch of a share. */
void sampling_start(struct seat *seat);
void sampling_stop(struct seat *seat);

/* Adds up the call that has just ended, and gives its region the model's prediction. */
void sampling_conclude(struct team *team, int64_t call_ns);

#endif
