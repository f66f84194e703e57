/* The regulator's path through one call of a region, for either runtime. */
#ifndef REGUL_TOOL_CONTROL_CALL_H
#define REGUL_TOOL_CONTROL_CALL_H

#include "ompt_tool/fold/team.h"

/* What is particular about how a region is started. */
enum {
    FORM_BINDING = 7, /* holds its proc_bind clause, as both runtimes number them, or 0 */
    FORM_TASK_REDUCTIONS = 8,
    FORM_OMPT = 16 /* regul only hears of it, and can change neither its size nor its code */
};

/* Chooses how to run a call, and readies that. threads is the size that the program asked for, or 0 for the
 * default. Returns NULL if the call is not regul's business, and otherwise the team, whose call.way and
 * call.cores say what the caller must do before call_end. */
struct team *call_begin(struct runtime *runtime, const void *code, unsigned threads, unsigned form);

void call_end(struct team *team);

#endif
