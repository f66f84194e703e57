/* What the detours tell the recorder about a team's waits. */
#ifndef REGUL_TOOL_RECORD_TEAM_H
#define REGUL_TOOL_RECORD_TEAM_H

#include "ompt_tool/record/thread.h"

/* Each of these that returns true or a number above 0 must be followed by its partner. */
bool record_barrier_begin(const void *return_address);
void record_barrier_end(void);

/* A wait for teammates that need not be a barrier. It counts towards the next one. */
bool record_pause(void);
void record_resume(void);

/* A task's time is work, although it runs while its thread waits. */
struct record_task {
    int depth;
    const struct record_frame *bottom;
};
bool record_task_begin(struct record_task *task, const void *code, const void *frame);
void record_task_end(const struct record_task *task);

#endif
