/* Handles the system calls that a carried share makes on another thread than its own. A few have the same
 * effect on any thread, and are made in place. For all others the share goes home first. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <time.h>

struct thread_slot;

/* The CPU clocks of specific threads and processes have negative ids. */
static inline bool trap_is_thread_clock(clockid_t clock)
{
    return clock == CLOCK_THREAD_CPUTIME_ID || clock < 0;
}

/* Makes a call for the slot's share, and returns true with the kernel's result. Returns false if the share
 * has to go home for it. */
bool trap_call_in_place(const struct thread_slot *slot, long number, const long *arguments, long *result);

/* The cause to give home_move for a system call. The text is static. */
const char *trap_describe_call(long number);

/* Handles SIGSYS. Returns false if the signal is meant for the program. */
bool trap_handle(siginfo_t *info, ucontext_t *context);
