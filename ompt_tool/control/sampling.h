/* Feeds the model: every share of a sampled call counts the model's event on the thread that runs it. */
#ifndef REGUL_TOOL_CONTROL_SAMPLING_H
#define REGUL_TOOL_CONTROL_SAMPLING_H

#include "ompt_tool/fold/team.h"

/* Around each stretch of a share. */
void sampling_start(struct thread_slot *slot);
void sampling_stop(struct thread_slot *slot);

/* Returns whether this wait is timed, and must then be ended. */
bool sampling_pause(void);
void sampling_resume(void);

static inline void sampling_end_wait(const bool *paused)
{
    if (*paused)
        sampling_resume();
}

/* Put first in a barrier's wrapper: a real thread spins there, which must not pass for work. */
#define SAMPLED_WAIT()                                                                                       \
    __attribute__((cleanup(sampling_end_wait), unused)) bool sampling_paused =                               \
        !self.share && self.slot && self.slot->sampled && sampling_pause()

/* Adds up the call that has just ended, and gives its region the model's prediction. */
void sampling_conclude(struct team *team, int64_t call_ns);

#endif
