/* Asks the kernel what became of the calling thread's time, and reads the chosen counters. */
#ifndef REGUL_TOOL_RECORD_METER_H
#define REGUL_TOOL_RECORD_METER_H

#include "ompt_tool/record/thread.h"

/* Adds the counts since the last call to the node. Returns the part of the gap that folding took away. */
int64_t record_meter_charge(struct record_thread *thread, struct live_node *node, int64_t gap_ns);

/* Around a share's work between two barriers. Only some short stretches are sampled. */
void record_meter_begin(struct record_thread *thread, struct live_node *region, int64_t now_ns);
void record_meter_end(struct record_thread *thread, struct live_node *region);

void record_meter_after_fork(void);

#endif
