/* Keeps regul's own system calls from affecting the program. They must not change errno or the floating-point
 * flags, act on a pending cancellation, or meet a seccomp filter that was written without regul in mind. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "ompt_tool/process/filter_probe.h"
#include "ompt_tool/process/process.h"

struct system_call_scope {
    bool allowed;
    int cancel_state;
    struct caller_state caller;
};

struct system_call_scope system_calls_begin(void);
void system_calls_end(const struct system_call_scope *scope);

/* Put it before any system call of regul's other than futex. It holds until the end of the enclosing block.
 * If a filter may forbid the calls, the enclosing function returns the argument instead. */
#define SYSTEM_CALLS_OR_RETURN(...)                                                                          \
    __attribute__((cleanup(system_calls_end))) struct system_call_scope call_scope = system_calls_begin();   \
    if (!call_scope.allowed)                                                                                 \
    return __VA_ARGS__

/* The bare check, for RAW_SYSCALL. It also notices a filter that was installed without libc, and then has
 * regul stand down. */
bool system_calls_allowed(void);

/* Set for good once a filter is known of. */
extern atomic_bool system_calls_forbidden;

/* Sets that flag, and waits for the scopes that have begun. */
void system_calls_forbid(void);

/* Looks for a filter that the process already has, and stands down if that would kill it for one of regul's
 * calls. Only the first call counts. Make it right after the loader has opened a file, since it opens one
 * too. */
void system_calls_check_inherited_filter(void);

/* Whether that filter, if there is one, lets the process survive the calls of a probe from filter_probe.h. */
bool system_calls_are_safe(void (*probe)(void));

void system_calls_after_fork(void);
