/* Regulates one call of a parallel region, for either runtime. Start reading control/ here. */
#pragma once

#include "ompt_tool/fold/team.h"

/* Plans a call, and prepares its threads. threads is the size that the program asked for, or 0 for the
 * default, and form holds FORM_ flags. Returns NULL if the call is to run unregulated. Otherwise the caller
 * must run it as the team's call.way and call.cores say, and then call call_end. */
struct team *call_begin(struct runtime *runtime, const void *code, unsigned threads, unsigned form);

/* Times the call, and lets the tuner choose the cores for the next. */
void call_end(struct team *team);
