#include "ompt_tool/fold/carrier.h"

#include <errno.h>
#include <signal.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/loader/elf_object.h"
#include "ompt_tool/process/debugger.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

#define SENDER_POLLS 100
#define SENDER_POLL_NS (50 * REGUL_US)

_Thread_local volatile bool sigsys_unblocked;

static bool may_dispatch;
bool carrier_takes_signals;
atomic_bool carrier_dispatch_refused;

/* Its address tells regul's own SIGSYS from one that the program queues. */
static char signal_tag;

/* Under Valgrind, regul's own calls would be trapped too. */
bool carrier_probe(void)
{
    carrier_takes_signals = !debugger_is_present();
    if (!CPU_HAS_SYSCALL_DISPATCH || !carrier_takes_signals)
        return may_dispatch = false;
    long result = RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
    carrier_dispatch_refused = result != 0 && result != -EINVAL;
    return may_dispatch = result == 0;
}

bool carrier_blocks_sigsys(void)
{
    uint64_t blocked = UINT64_MAX;
    if (system_calls_allowed())
        RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&blocked, CPU_KERNEL_MASK_BYTES);
    return blocked >> (SIGSYS - 1) & 1;
}

void carrier_signal_now(struct thread_entry *entry)
{
    if (system_calls_forbidden)
        return;
    entry->carrier.was_signalled = entry->carrier.pending = true;
    siginfo_t info = {.si_signo = SIGSYS, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = &signal_tag;
    RAW_SYSCALL(SYS_rt_tgsigqueueinfo, RAW_SYSCALL(SYS_getpid, 0), entry->tid, SIGSYS, (long)&info);
}

/* The store comes before the load, and carrier_enter_handler has them the other way round. */
void carrier_signal(struct thread_entry *entry)
{
    entry->carrier.senders++;
    if (GUARD(carrier_in_handler, !entry->carrier.in_signal_handler))
        carrier_signal_now(entry);
    entry->carrier.senders--;
}

/* The sender may itself be stopped in a handler, so the wait is short. */
void carrier_enter_handler(struct carrier *carrier)
{
    carrier->in_signal_handler = true;
    for (int polls = 0; carrier->senders > 0 && polls < SENDER_POLLS; polls++)
        thread_sleep(SENDER_POLL_NS);
    if (!carrier->pending)
        return;
    uint64_t sigsys = UINT64_C(1) << (SIGSYS - 1), mask;
    if (RAW_SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&sigsys, (long)&mask, CPU_KERNEL_MASK_BYTES) == 0)
        RAW_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, CPU_KERNEL_MASK_BYTES);
    carrier->pending = false;
}

/* Beyond the limit on pending signals, the kernel delivers the signal without its details. */
bool carrier_is_own_signal(const struct carrier *carrier, const siginfo_t *info)
{
    return info->si_code == SI_QUEUE ? info->si_value.sival_ptr == &signal_tag
                                     : GUARD(limit_pending_signals, carrier->was_signalled) &&
                                           info->si_code == SI_USER && !info->si_pid;
}

bool carrier_prepare(struct carrier *carrier)
{
    if (!carrier->prepared) {
        struct address_range exempt = elf_regul_range();
        carrier->dispatches =
            may_dispatch && !carrier_dispatch_refused &&
            RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, exempt.start,
                        exempt.end - exempt.start, (long)&carrier->selector) == 0;
        carrier->prepared = true;
        if (may_dispatch && !carrier->dispatches)
            carrier_dispatch_refused = true;
    }
    if (carrier_dispatch_refused && !carrier->dispatches)
        return sigsys_unblocked = false;
    return sigsys_unblocked = GUARD(home_blocked_sigsys, !carrier->dispatches || !carrier_blocks_sigsys());
}

void carrier_finish(struct carrier *carrier)
{
    if (carrier->dispatches && system_calls_allowed())
        RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
}
