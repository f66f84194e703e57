/* Starts regulation for the process and for each master, ends it when a master ends, and restarts it in a
 * forked child. If anything fails, or regul would be in the way, the program runs unregulated. */
#pragma once

#include "ompt_tool/control/regulator.h"

/* Call it when a runtime is loaded, under the dynamic loader's lock. */
void lifecycle_prepare(void);

/* Sets the process up at its first call. Returns false if regions must run unregulated. */
bool lifecycle_is_regulating(void);

/* Makes the calling thread a master in that runtime. Returns NULL if its regions must run unregulated. */
struct team *lifecycle_add_master(struct runtime *runtime);

/* Any thread of the program may call the rest, unless it is running another thread's share. They preserve
 * errno. */

/* The program is about to install a seccomp filter. regul stands down, and makes no more system calls. */
void lifecycle_before_filter(void);

/* A call of the program's has failed, and regul's threads may be the cause. If there are any, this stands
 * down and returns true, and the call should be made again. */
bool lifecycle_give_back_threads(const char *reason);

/* The program is about to start a process. regul stands down if that might run into a limit on tasks. */
void lifecycle_before_new_process(void);

/* The program has set a scheduling policy. regul stands down if a thread of a team is now real-time. */
void lifecycle_check_policies(void);
