#include "ompt_tool/fold/trap.h"

#include <errno.h>
#include <linux/futex.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/fiber.h"
#include "ompt_tool/fold/home.h"

/* SYS_SECCOMP and SYS_USER_DISPATCH, which libc's headers lack. */
#define SECCOMP_CODE 1
#define DISPATCH_CODE 2

/* A lock that another running thread holds is free again by then. A longer wait may be for another share. */
#define MAX_WAIT_NS (100 * REGUL_US)

/* These never block, and do the same on every thread. Allocators make most of them. */
static const long neutral_calls[] = {
    SYS_brk,   SYS_mmap,       SYS_munmap,    SYS_mremap, SYS_mprotect,   SYS_madvise,
    SYS_mbind, SYS_move_pages, SYS_getrandom, SYS_getpid, SYS_membarrier, SYS_gettimeofday,
};

static bool futex_in_place(const long *arguments, long *result)
{
    int command = (int)arguments[1] & FUTEX_CMD_MASK, private = (int)arguments[1] & FUTEX_PRIVATE_FLAG;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
        *result = cpu_syscall(SYS_futex, arguments);
        return true;
    }
    if (command != FUTEX_WAIT &&
        !(command == FUTEX_WAIT_BITSET && (uint32_t)arguments[5] == FUTEX_BITSET_MATCH_ANY))
        return false;
    struct timespec limit = {0, MAX_WAIT_NS};
    *result = RAW_SYSCALL(SYS_futex, arguments[0], FUTEX_WAIT | private, arguments[2], (long)&limit);
    return *result != -ETIMEDOUT && *result != -EINTR;
}

bool trap_call_in_place(const struct thread_slot *slot, long number, const long *arguments, long *result)
{
    if (number == SYS_futex)
        return futex_in_place(arguments, result);
    if (number == SYS_gettid) {
        *result = slot->tid;
        return true;
    }
    if (number == SYS_clock_gettime && !trap_is_thread_clock((clockid_t)arguments[0])) {
        *result = cpu_syscall(number, arguments);
        return true;
    }
    for (size_t i = 0; i < REGUL_COUNT(neutral_calls); i++)
        if (number == neutral_calls[i]) {
            *result = cpu_syscall(number, arguments);
            return true;
        }
    return false;
}

const char *trap_describe_call(long number)
{
    switch (number) {
    case SYS_futex:
    case SYS_sched_yield:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
        return "the kernel to wait";
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_writev:
    case SYS_openat:
        return "the kernel for input or output";
    default:
        return "the kernel for something that may depend on its thread";
    }
}

/* The signal frame lies on the share's stack and moves with it. It holds the carrier's signal mask and
 * alternate stack, which the worker must not take over when it returns from the handler. */
static void go_home(struct thread_slot *slot, ucontext_t *context, const char *cause)
{
    home_leave_carrier(slot, cause);
    cpu_admit_tiles(context);
    RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&context->uc_sigmask, CPU_KERNEL_MASK_BYTES);
    RAW_SYSCALL(SYS_sigaltstack, 0, (long)&context->uc_stack);
}

static void on_system_call(struct carrier *carrier, long number, ucontext_t *context)
{
    struct thread_slot *slot = carrier->borrowed;
    long arguments[CPU_SYSCALL_ARGUMENTS], result;
    context_arguments(context, arguments);
    if (slot && trap_call_in_place(slot, number, arguments, &result)) {
        context_set_result(context, result);
        context_resume(context);
    }
    CONTEXT_PC(context) -= CPU_SYSCALL_BYTES; /* the call is made again */
    if (slot && cpu_thread_pointer() == slot->thread_pointer) {
        go_home(slot, context, trap_describe_call(number));
    } else { /* The master's own share is trapped only because the call might block SIGSYS. */
        carrier_trap_calls(carrier, false);
        sigsys_unblocked = false;
    }
}

/* regul's own code may be half way through a switch, or hold a lock. */
static void on_own_signal(struct thread_entry *entry, ucontext_t *context)
{
    struct carrier *carrier = &entry->carrier;
    struct thread_slot *slot = carrier->borrowed;
    carrier->pending = false;
    bool must_yield = atomic_exchange(&carrier->must_yield, false);
    if (carrier->selector == SYSCALL_DISPATCH_FILTER_ALLOW) {
        if (entry->slot && entry->slot->entry == entry && !carrier->in_signal_handler)
            worker_carrier_answer(&entry->slot->fiber.worker, context);
        return;
    }
    bool in_regul = elf_is_regul((void *)CONTEXT_PC(context));
    /* The kernel drops the SIGSYS of a trap if one is pending already. */
    if (!in_regul && GUARD(trap_merged_signal, context_has_called(context))) {
        on_system_call(carrier, CONTEXT_RESULT(context), context);
        return;
    }
    if (!must_yield || !slot || cpu_thread_pointer() != slot->thread_pointer || in_regul)
        context_resume(context);
    go_home(slot, context, carrier->fault_repeats ? "its handler for a fault such as SIGSEGV" : NULL);
}

bool trap_handle(siginfo_t *info, ucontext_t *context)
{
    if (info->si_code == SECCOMP_CODE)
        return false;
    struct thread_entry *entry = thread_table_find((pid_t)RAW_SYSCALL(SYS_gettid, 0));
    if (entry && entry->carrier.dispatches && info->si_code == DISPATCH_CODE)
        on_system_call(&entry->carrier, info->si_syscall, context);
    else if (entry && carrier_is_own_signal(&entry->carrier, info))
        on_own_signal(entry, context);
    else
        return false;
    return true;
}
