/* Starts regulation for the process and for each master, ends it when a master ends, and restarts it in a
 * forked child. If anything fails, the program runs unregulated. */
#pragma once

#include "ompt_tool/control/regulator.h"

/* Sets the process up at its first call. Returns false if regions must run unregulated. */
bool lifecycle_is_regulating(void);

/* Makes the calling thread a master in that runtime. Returns NULL if there is no memory. */
struct team *lifecycle_add_master(struct runtime *runtime);
