/* Measures the calling thread's CPU time and its time in the run queue, and reads the chosen counters. */
#pragma once

#include "ompt_tool/record/part.h"

/* Adds the counts since the last call to the node, unless the thread was waiting. Returns the part of the gap
 * in which folding by turns kept the thread off its CPU. */
int64_t record_meter_charge(struct live_node *node, int64_t gap_ns, bool waiting, bool by_turns);

/* Call these around a share's work between two barriers. The first returns whether this piece of work is
 * sampled, and so needs the second. */
bool record_meter_begin(const struct live_node *region, int64_t now_ns);
void record_meter_end(struct live_node *region);

void record_meter_after_fork(void);
