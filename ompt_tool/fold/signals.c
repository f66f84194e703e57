#include "ompt_tool/fold/signals.h"

#include <errno.h>
#include <string.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/fiber.h"
#include "ompt_tool/fold/trap.h"
#include "ompt_tool/process/threads.h"

#define POLL_NS (50 * REGUL_US)
#define POLLS_BEFORE_PREEMPTION 10
/* A share that cannot be preempted may be waiting for the handler, so in the end the handler runs beside it.
 */
#define MAX_POLLS 1000

typedef void handler_function(int, siginfo_t *, void *);

/* The kernel's layout. libc refuses to touch its own two signals, whose handlers need wrapping too. */
struct kernel_action {
    void *handler;
    unsigned long flags;
    void *restorer;
    uint64_t mask;
};

/* What the program has asked for, wherever the kernel has one of regul's handlers. */
static struct program_action {
    void *_Atomic handler;
    int flags;
    uint64_t mask;
} actions[NSIG];

static _Atomic pid_t wrapping_pid; /* a child of vfork shares this memory, but not the handlers */
static bool traps;

struct delivery {
    int number;
    siginfo_t *info;
    ucontext_t *context;
    struct fiber *paused;    /* whose share the signal has interrupted on a carrier */
    struct thread_slot *own; /* the thread's own share, if it is a worker that the runtime takes to be idle */
    void *caller;            /* the context to come back to from another stack */
};

static bool is_function(const void *handler)
{
    return handler != (void *)SIG_DFL && handler != (void *)SIG_IGN;
}

/* Not inlined, since the callers change the thread pointer. The handler may leave by a jump that keeps its
 * signal mask, and may change the mask to which it returns. */
__attribute__((noinline)) static void *run_handler(void *argument)
{
    struct delivery *delivery = argument;
    handler_function *handler = actions[delivery->number].handler;
    sigsys_unblocked = false;
    if (is_function(handler))
        handler(delivery->number, delivery->info, delivery->context);
    sigsys_unblocked = false;
    if (sigismember(&delivery->context->uc_sigmask, SIGSYS))
        team_note_signal_mask();
    return delivery->caller;
}

static void run_below(void *(*run)(void *), struct delivery *delivery, void *stack_pointer)
{
    cpu_start(&delivery->caller, cpu_stack_below(stack_pointer, CPU_RED_ZONE_BYTES), run, delivery);
}

static bool on_share_stack(const struct fiber *fiber, const void *address)
{
    return (const char *)address >= fiber->stack_bottom && (const char *)address <= fiber->stack_top;
}

static bool is_above_share(const struct fiber *fiber, const char *address)
{
    return address > fiber->stack_top && address < fiber->stack_top + 2 * IDLE_WORKER_STACK_BYTES;
}

static bool is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGTRAP || number == SIGSYS;
}

/* The lowest address that the share uses of its stack. Its worker's handler can run below it. */
__attribute__((noinline)) static void *share_stack_end(const struct fiber *fiber, const ucontext_t *context)
{
    char *here = __builtin_frame_address(0), *interrupted = (char *)CONTEXT_SP(context);
    const int room_to_wait = 1024; /* for the calls that the carrier makes before and after the handler */
    return on_share_stack(fiber, here)          ? here - room_to_wait
           : on_share_stack(fiber, interrupted) ? interrupted
           : fiber->begun                       ? fiber->context
                                                : fiber->stack_top;
}

/* Returns the lowest address that the share uses of the stack, or NULL if it uses none. */
static void *await_share(struct thread_slot *slot)
{
    struct fiber *fiber = &slot->fiber;
    for (int polls = 1; polls < MAX_POLLS; polls++) {
        void *paused_at = fiber->paused_at;
        if (paused_at)
            return paused_at;
        if (fiber->turn != TURN_RUNNING)
            return fiber->begun ? fiber->context : NULL;
        if (polls % POLLS_BEFORE_PREEMPTION == 0)
            fiber_preempt(slot);
        thread_sleep(POLL_NS);
    }
    return NULL;
}

/* An idle worker's handler runs on its own stack, below its share. No carrier resumes that share while the
 * count of handlers is above zero. */
static void *run_on_own_stack(void *argument)
{
    struct delivery *delivery = argument;
    if (!delivery->own)
        return run_handler(delivery);
    struct fiber *fiber = &delivery->own->fiber;
    char *here = __builtin_frame_address(0);
    void *caller = delivery->caller;
    fiber->handlers++;
    void *end = await_share(delivery->own);
    if (worker_carrier_owns(&fiber->worker, here))
        run_below(run_handler, delivery, end ? end : fiber->stack_top);
    else if (end && is_above_share(fiber, here))
        run_below(run_handler, delivery, end);
    else
        run_handler(delivery);
    fiber->handlers--;
    return delivery->caller = caller;
}

/* The share must stay paused until its worker's handlers have returned too. Meanwhile the carrier accepts
 * signals, as it would after its own handler: a garbage collector may already be stopping the threads again.
 */
static void *run_handler_and_wait(void *argument)
{
    struct delivery *delivery = argument;
    struct fiber *fiber = delivery->paused;
    void *end = fiber->paused_at;
    run_on_own_stack(delivery);
    /* The store comes before the load, since the worker adds to handlers and then reads paused_at. */
    for (fiber->paused_at = NULL; fiber->handlers > 0; fiber->paused_at = NULL) {
        struct timespec interval = {0, POLL_NS};
        fiber->paused_at = end;
        RAW_SYSCALL(SYS_ppoll, 0, 0, (long)&interval, (long)&delivery->context->uc_sigmask,
                    CPU_KERNEL_MASK_BYTES);
    }
    return delivery->caller;
}

/* The signal is for a thread that is running another thread's share. */
static void deliver_on_carrier(struct thread_entry *entry, struct delivery *delivery)
{
    struct fiber *fiber = delivery->paused = &entry->carrier.borrowed->fiber;
    void *(*run)(void *) = run_on_own_stack;
    if (!fiber->paused_at) { /* otherwise an outer handler has paused it, and waits for the worker */
        fiber->paused_at = share_stack_end(fiber, delivery->context);
        run = run_handler_and_wait;
    }
    if (on_share_stack(fiber, __builtin_frame_address(0)))
        run_below(run, delivery, fiber->carrier_context);
    else
        run(delivery);
}

/* The handler of a fault belongs on the share's own thread, with its signal mask and stack. So the share is
 * preempted as this handler returns, and causes the fault again at home. If it comes here a second time, as
 * after a stack overflow, it could not be moved. */
static bool send_fault_home(struct thread_entry *entry, int number, const siginfo_t *info)
{
    struct carrier *carrier = &entry->carrier;
    bool repeatable = number != SIGTRAP && number != SIGSYS && info->si_code > 0;
    if (!repeatable || !carrier->dispatches || carrier->fault_repeats || actions[number].flags & SA_RESETHAND)
        return false;
    uint64_t sigsys = UINT64_C(1) << (SIGSYS - 1);
    RAW_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, (long)&sigsys, 0, CPU_KERNEL_MASK_BYTES);
    carrier->fault_repeats = true;
    carrier->must_yield = true;
    carrier_signal_now(entry);
    return true;
}

/* The slot of a worker that the runtime takes to be idle, or NULL. One that has taken its share home counts
 * too, until it has entered it. */
static struct thread_slot *idle_slot(const struct thread_entry *entry)
{
    struct thread_slot *slot = entry->slot;
    if (!slot || slot->entry != entry)
        return NULL;
    const struct fiber *fiber = &slot->fiber;
    bool in_share =
        self.inside || (fiber->turn == TURN_HOME && !is_above_share(fiber, __builtin_frame_address(0)));
    return fiber->worker.in_handler || !in_share ? slot : NULL;
}

/* A carrier has another thread's pointer while it runs a share, and the master's while it starts the real
 * team. */
static void deliver(struct thread_entry *entry, struct delivery *delivery)
{
    void *found_pointer = cpu_thread_pointer();
    bool carries = entry->carrier.borrowed || (entry->slot && entry->slot->fiber.worker.in_handler);
    delivery->own = idle_slot(entry);
    if (carries)
        cpu_set_thread_pointer(entry->thread_pointer);
    struct thread_slot *borrowed = entry->carrier.borrowed;
    if (borrowed && borrowed == delivery->own && on_share_stack(&borrowed->fiber, __builtin_frame_address(0)))
        run_handler(delivery); /* it has interrupted its own share, as it would without regul */
    else if (borrowed)
        deliver_on_carrier(entry, delivery);
    else
        run_on_own_stack(delivery);
    if (carries)
        cpu_set_thread_pointer(found_pointer);
}

/* No libc function may be called before the selector allows system calls. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    struct delivery delivery = {number, info, context, NULL, NULL, NULL};
    struct thread_entry *entry = wrapping_pid ? thread_table_find((pid_t)RAW_SYSCALL(SYS_gettid, 0)) : NULL;
    if (!entry) {
        run_handler(&delivery);
        return;
    }
    struct carrier *carrier = &entry->carrier;
    bool trapping = carrier->selector == SYSCALL_DISPATCH_FILTER_BLOCK && carrier->borrowed;
    bool in_own_share = carrier->in_own_share; /* a handler must not start the real team */
    carrier_trap_calls(carrier, false);
    bool nested = carrier->in_signal_handler;
    carrier->in_own_share = false;
    carrier_enter_handler(carrier);
    if (carrier->borrowed && is_fault(number)) { /* the share itself has caused it */
        if (!trapping || !GUARD(home_fault, send_fault_home(entry, number, info)))
            run_handler(&delivery);
    } else {
        deliver(entry, &delivery);
    }
    carrier->in_signal_handler = nested;
    carrier->in_own_share = in_own_share;
    if (trapping && carrier->dispatches) {
        carrier_trap_calls(carrier, true);
        context_resume(context);
    }
}

static long exchange_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    return RAW_SYSCALL(SYS_rt_sigaction, number, (long)action, (long)old, CPU_KERNEL_MASK_BYTES);
}

static void on_sigsys(int number, siginfo_t *info, void *context)
{
    if (trap_handle(info, context))
        return;
    if (actions[number].handler == SIG_DFL) {
        exchange_action(number, &(struct kernel_action){SIG_DFL, 0, NULL, 0}, NULL);
        RAW_SYSCALL(SYS_tgkill, RAW_SYSCALL(SYS_getpid, 0), RAW_SYSCALL(SYS_gettid, 0), number);
    }
    on_signal(number, info, context);
}

static bool is_wrapper(const void *handler)
{
    return handler == on_signal || handler == on_sigsys;
}

/* Stores the program's action, and replaces it by the one for the kernel. Returns whether they differ. A
 * share takes the signal frame of a trap along to its own thread, so the handler of SIGSYS must change
 * neither the mask nor the stack. */
static bool wrap(int number, struct kernel_action *action)
{
    bool trap = traps && number == SIGSYS;
    if (is_wrapper(action->handler) || (!trap && !is_function(action->handler)))
        return false;
    actions[number].flags = (int)action->flags;
    actions[number].mask = action->mask;
    actions[number].handler = action->handler;
    action->handler = trap ? on_sigsys : on_signal;
    action->flags |= SA_SIGINFO;
    if (trap) {
        action->flags =
            (action->flags & ~(unsigned long)(SA_ONSTACK | SA_RESETHAND)) | SA_NODEFER | SA_RESTART;
        action->mask = 0;
    }
    return true;
}

/* Another thread may set the action between the two system calls. Its choice is then installed again.
 * Returns false if a sandbox refuses either call. EINVAL means that there is no such signal to wrap. */
static bool wrap_installed(int number)
{
    struct kernel_action wanted = {0}, expected, found = {0};
    long result = exchange_action(number, NULL, &wanted);
    if (result != 0)
        return result == -EINVAL;
    expected = wanted;
    for (bool differs = wrap(number, &wanted); differs;) {
        if (exchange_action(number, &wanted, &found) != 0)
            return false;
        differs = found.handler != expected.handler;
        expected = wanted;
        wanted = found;
        if (differs)
            wrap(number, &wanted);
    }
    return true;
}

static bool is_wrapping(int number)
{
    return wrapping_pid && number > 0 && number < NSIG && wrapping_pid == RAW_SYSCALL(SYS_getpid, 0);
}

static void show_program(int number, struct sigaction *old, const struct program_action *asked)
{
    if (number <= 0 || number >= NSIG || !is_wrapper(old->sa_handler))
        return;
    const int changed_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND | SA_NODEFER | SA_RESTART;
    const int kept_flags = old->sa_sigaction == on_sigsys ? ~changed_flags : ~SA_SIGINFO;
    old->sa_handler = asked->handler;
    old->sa_flags = (old->sa_flags & kept_flags) | (asked->flags & ~kept_flags);
    memcpy(&old->sa_mask, &asked->mask, sizeof asked->mask);
}

int signals_set_action(__typeof__(sigaction) *set, int number, const struct sigaction *action,
                       struct sigaction *old)
{
    struct program_action before = actions[number > 0 && number < NSIG ? number : 0];
    struct sigaction wrapped;
    bool wrapping = is_wrapping(number), reserved = number > SIGSYS && number < SIGRTMIN;
    if (action && wrapping && !reserved) {
        struct kernel_action change = {action->sa_handler, (unsigned)action->sa_flags, NULL, 0};
        memcpy(&change.mask, &action->sa_mask, sizeof change.mask);
        wrap(number, &change);
        wrapped = (struct sigaction){.sa_handler = change.handler, .sa_flags = (int)change.flags};
        memcpy(&wrapped.sa_mask, &change.mask, sizeof change.mask);
        action = &wrapped;
    }
    int result = set(number, action, old);
    if (result == 0 && old)
        show_program(number, old, &before);
    if (!wrapping && is_wrapping(number))
        wrap_installed(number);
    return result;
}

bool signals_is_trap(int number)
{
    return number == SIGSYS && traps && is_wrapping(number);
}

sighandler_t signals_set_handler(sighandler_t (*set)(int, sighandler_t), int flags, int number,
                                 sighandler_t handler)
{
    if (signals_is_trap(number) && handler != SIG_ERR && handler != SIG_HOLD) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
        return signals_set_action(sigaction, number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
    }
    sighandler_t old = set(number, handler);
    if (is_wrapper(old))
        old = actions[number].handler;
    if (is_wrapping(number))
        wrap_installed(number);
    return old;
}

long signals_set_kernel_action(const long *arguments)
{
    int number = (int)arguments[0];
    const struct kernel_action *action = (const struct kernel_action *)arguments[1];
    struct kernel_action *old = (struct kernel_action *)arguments[2];
    struct sigaction trap = {0};
    bool sets_trap = action && signals_is_trap(number);
    if (sets_trap) {
        trap = (struct sigaction){.sa_handler = action->handler, .sa_flags = (int)action->flags};
        memcpy(&trap.sa_mask, &action->mask, sizeof action->mask);
    }
    long result =
        RAW_SYSCALL(SYS_rt_sigaction, number, sets_trap ? 0 : (long)action, (long)old, arguments[3]);
    if (result == 0 && old && is_wrapper(old->handler))
        *old = (struct kernel_action){actions[number].handler, (unsigned)actions[number].flags, old->restorer,
                                      actions[number].mask};
    if (result == 0 && sets_trap)
        signals_set_action(sigaction, number, &trap, NULL);
    else if (is_wrapping(number))
        wrap_installed(number);
    return result;
}

bool signals_wrap_handlers(bool with_traps)
{
    int saved_errno = errno;
    traps = with_traps;
    wrapping_pid = (pid_t)RAW_SYSCALL(SYS_getpid, 0);
    struct sigaction action;
    /* The handler of SIGSYS is installed through libc, which supplies the sa_restorer that it needs. */
    bool wrapped = !traps || (sigaction(SIGSYS, NULL, &action) == 0 &&
                              signals_set_action(sigaction, SIGSYS, &action, NULL) == 0);
    traps = traps && wrapped;
    for (int number = 1; wrapped && number < NSIG; number++)
        wrapped = wrap_installed(number);
    errno = saved_errno;
    return wrapped;
}

void signals_stop_wrapping(void)
{
    wrapping_pid = 0;
}

void signals_after_fork(void)
{
    if (wrapping_pid)
        wrapping_pid = (pid_t)RAW_SYSCALL(SYS_getpid, 0);
}
