/* Prepares a thread to run other threads' shares. Where the kernel has syscall user dispatch, it turns every
 * system call of such a share into SIGSYS, which trap.h handles. Elsewhere regul sees only the calls that go
 * through the functions that it has redirected in libc. */
#pragma once

#include <signal.h>

#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/fold/thread_table.h"

/* Whether the thread's signal mask is known to let SIGSYS through. Whatever may change the mask clears it. */
extern _Thread_local volatile bool sigsys_unblocked;

/* Whether regul may use SIGSYS. A debugger would stop at each. */
extern bool carrier_takes_signals;

/* Sets that flag, and returns whether system calls can be trapped. Call it before the first carrier_prepare.
 */
bool carrier_probe(void);

/* Whether the calling thread does, or regul cannot find out. */
bool carrier_blocks_sigsys(void);

/* Sends regul's SIGSYS to a thread, which then looks for what it is asked to do. It may come late, or merge
 * with another. The first sends none to a thread in a handler of the program's, whose system calls it would
 * interrupt. */
void carrier_signal(struct thread_entry *entry);
void carrier_signal_now(struct thread_entry *entry);

/* Sets in_signal_handler, and takes a signal that is already on its way. */
void carrier_enter_handler(struct carrier *carrier);

bool carrier_is_own_signal(const struct carrier *carrier, const siginfo_t *info);

/* Set if something such as a seccomp filter refuses to let regul trap system calls or wrap the signal
 * handlers. It is not set for a kernel that cannot trap them. */
extern atomic_bool carrier_dispatch_refused;

/* Returns false in that case, or if the calling thread blocks SIGSYS, since a trap would then kill the
 * process. */
bool carrier_prepare(struct carrier *carrier);

static inline void carrier_trap_calls(struct carrier *carrier, bool on)
{
    carrier->selector = on ? SYSCALL_DISPATCH_FILTER_BLOCK : SYSCALL_DISPATCH_FILTER_ALLOW;
}

/* Call it before the thread ends, so that the kernel does not read the selector of the entry's next owner. */
void carrier_finish(struct carrier *carrier);
