#include "ompt_tool/fold/carrier.h"

#include <errno.h>
#include <signal.h>

#include "libregul/base/guard.h"
#include "ompt_tool/loader/elf_object.h"
#include "ompt_tool/process/debugger.h"
#include "ompt_tool/process/system_calls.h"

_Thread_local volatile bool sigsys_unblocked;

static bool may_dispatch;
atomic_bool carrier_dispatch_refused;

/* A debugger would stop at every SIGSYS, and under Valgrind regul's own calls would be trapped. */
bool carrier_probe_dispatch(void)
{
    if (!CPU_HAS_SYSCALL_DISPATCH || debugger_is_present())
        return false;
    long result = RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
    carrier_dispatch_refused = result != 0 && result != -EINVAL;
    return may_dispatch = result == 0;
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
    uint64_t blocked = 0;
    if (carrier->dispatches)
        RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&blocked, CPU_KERNEL_MASK_BYTES);
    return sigsys_unblocked = GUARD(home_blocked_sigsys, !(blocked >> (SIGSYS - 1) & 1));
}

void carrier_finish(struct carrier *carrier)
{
    if (carrier->dispatches && system_calls_allowed())
        RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
}
