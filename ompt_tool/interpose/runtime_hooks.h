/* Redirects every call of a runtime through regul, however the caller has found the function: by its own
 * binding, with RTLD_DEEPBIND, or with dlsym. A function that regul wraps leads to the wrapper. For any other
 * that needs a team, a carried share first goes home, so functions that are newer than regul are safe too. */
#pragma once

#include "ompt_tool/loader/runtime.h"

/* Sets runtime->hooked if it succeeds. The caller holds the loader's lock. */
void runtime_hooks_install(struct runtime *runtime);
