/* libomp sleeps in pthread_cond_wait, which is a cancellation point. By default a master reaches that only
 * after spinning for 200 ms, but regul may make it sleep at once. */
#pragma once

#include "ompt_tool/loader/runtime.h"

/* Keeps a master from being cancelled in a sleep that regul has caused. The caller holds the loader's lock.
 */
void runtime_sleep_redirect(const struct runtime *runtime);
