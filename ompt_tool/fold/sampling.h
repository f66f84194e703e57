/* Counts the model's event, and the busy time, for each share of a sampled call. */
#pragma once

#include "ompt_tool/fold/pool.h"

/* The thread that runs a share calls these whenever it starts and stops running it. */
void sampling_start(struct share_sample *sample, clockid_t clock);
void sampling_stop(struct share_sample *sample);

/* Returns whether this wait is timed, and so needs sampling_resume. */
bool sampling_pause(void);
void sampling_resume(void);

static inline void sampling_end_wait(const bool *paused)
{
    if (*paused)
        sampling_resume();
}

/* Put it first in a barrier's wrapper. A real thread spins there, and that must not count as work. */
#define SAMPLED_WAIT()                                                                                       \
    __attribute__((cleanup(sampling_end_wait), unused)) bool sampling_paused =                               \
        !self.share && self.slot && self.slot->sample.running && sampling_pause()
