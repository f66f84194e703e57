/* Records a team's barriers, other waits and tasks. The detours in waits.c call these. */
#pragma once

#include "ompt_tool/record/thread.h"

/* Whenever the first function of a pair returns true, the second must follow. */
bool record_barrier_begin(const void *return_address);
void record_barrier_end(void);

/* A wait for other threads that need not be a barrier. It is charged to the next barrier. */
bool record_pause(void);
void record_resume(void);

/* A task's time is work, although it runs while its thread waits. */
struct record_task {
    int depth;
    const struct record_frame *base_frame;
};
bool record_task_begin(struct record_task *task, const void *code, const void *frame);
void record_task_end(const struct record_task *task);
