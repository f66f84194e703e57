#include "ompt_tool/fold/carrier.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/loader/elf_object.h"

_Thread_local volatile bool sigsys_unblocked;

static bool may_dispatch;

/* A debugger would stop at every SIGSYS. */
static bool is_traced(void)
{
    char status[1024];
    const char *line = regul_read_file("/proc/self/status", status, sizeof status) > 0
                           ? strstr(status, "TracerPid:\t")
                           : NULL;
    return line && line[strlen("TracerPid:\t")] != '0';
}

/* Tools like Valgrind run a translated copy of regul's code, whose system calls would be trapped. The
 * kernel's file ends with the address of the call that reads it. */
static bool is_translated(void)
{
    char call[256] = "";
    long fd = RAW_SYSCALL(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/syscall", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    RAW_SYSCALL(SYS_read, fd, (long)call, sizeof call - 1);
    RAW_SYSCALL(SYS_close, fd);
    const char *address = strrchr(call, ' ');
    return address && !elf_is_regul((void *)strtoul(address, NULL, 16));
}

bool carrier_probe_dispatch(void)
{
    int saved_errno = errno;
    may_dispatch = CPU_HAS_SYSCALL_DISPATCH && !is_traced() && !is_translated() &&
                   RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF) == 0;
    errno = saved_errno;
    return may_dispatch;
}

bool carrier_prepare(struct carrier *carrier)
{
    if (!carrier->prepared) {
        struct address_range exempt = elf_regul_range();
        carrier->dispatches =
            may_dispatch &&
            RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, exempt.start,
                        exempt.end - exempt.start, (long)&carrier->selector) == 0;
        carrier->prepared = true;
    }
    uint64_t blocked = 0;
    if (carrier->dispatches)
        RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&blocked, CPU_KERNEL_MASK_BYTES);
    return sigsys_unblocked = GUARD(home_blocked_sigsys, !(blocked >> (SIGSYS - 1) & 1));
}

void carrier_finish(struct carrier *carrier)
{
    if (carrier->dispatches)
        RAW_SYSCALL(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF);
}
