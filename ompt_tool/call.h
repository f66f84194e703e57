/* The regulator's path through one call of a region, for either runtime. */
#ifndef REGUL_CALL_H
#define REGUL_CALL_H

#include "ompt_tool/team.h"

/* What the caller can do besides running the real team. */
enum {
    CAN_CARRY = 1,
    CAN_SHRINK = 2,
    CAN_SAMPLE = 4,
    CAN_ALL = 7
};

/* Chooses how to run a call, and readies that. threads is the size that the program asked for, or 0 for the
 * default. Returns NULL if the call is not regul's business, and otherwise the team, whose call.way and
 * call.cores say what the caller must do before call_end. */
struct team *call_begin(struct runtime *runtime, const void *code, unsigned threads, unsigned can);

void call_end(struct team *team);

#endif
