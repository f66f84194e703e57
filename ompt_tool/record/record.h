/* Records a run, as docs/formats.md describes it. Only the wrappers that start a region call the recorder
 * directly. All other calls reach it through detours, so a process that is not recorded pays one test for
 * each region. */
#pragma once

#include "ompt_tool/record/part.h"

struct team;

/* A call of a region. The wrapper runs a function of its own in place of the region's code, with this as its
 * data. */
struct record_body {
    void *first_word; /* GOMP_parallel_reductions reads this through the data pointer */
    void *code, *data;
    int argument_count; /* for libomp's code, whose data are its arguments */
};

/* Call it after call_begin. Returns NULL if the call is not recorded. */
struct record_body *record_call_begin(struct team *team, void *code, void *data, int argument_count);

/* Each share calls these. The frame is that of the function which calls the region's code, or NULL. */
void record_share_begin(struct record_body *body, const void *frame);
void record_share_end(void);

/* Takes the place of call_end, whether or not the call was recorded. */
void record_call_end(struct team *team);
