/* Each thread has its own signal mask, pending signals and signal stack. The program can also use SIGSYS,
 * although regul traps system calls with it. */
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "tests/cases/sandbox/filter.h"
#include "tests/cases/thread/kernel.h"
#include "tests/cases/thread/modes.h"

#define STACK_BYTES (1 << 16)
#define KERNEL_MASK_BYTES 8
#define FORBIDDEN_CALL SYS_getppid

static _Thread_local volatile struct {
    int signals, code;
    long thread;
    char *frame;
} caught;
static char signal_stacks[MAX_TEAM][STACK_BYTES];
static char *guarded;
static sem_t signal_wanted;
static _Atomic pid_t handled_as;

static void note(int number, siginfo_t *info, void *context)
{
    (void)context;
    caught.thread = inline_syscall(SYS_gettid, 0, 0, 0, 0);
    caught.frame = __builtin_frame_address(0);
    caught.code = info->si_code;
    caught.signals++;
    if (number == SIGSEGV)
        CHECK(mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE) == 0);
}

static void check_caught_once(void)
{
    CHECK(caught.signals == 1 && caught.thread == own_id());
    caught.signals = 0;
}

static void handle(int number)
{
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART}, old;
    sigfillset(&action.sa_mask);
    CHECK(sigaction(number, &action, &old) == 0 && old.sa_handler == SIG_DFL);
}

static void handle_usr1(void)
{
    handle(SIGUSR1);
}

static void handle_sigsys(void)
{
    handle(SIGSYS);
}

static sigset_t own_signal(int me)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN + me);
    return set;
}

static void check_mask(int me)
{
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGSYS));
    for (int other = 0; other < omp_get_num_threads(); other++)
        CHECK(sigismember(&mask, SIGRTMIN + other) == (other == me));
}

static void block_own(int me)
{
    sigset_t set = own_signal(me);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    barrier();
    check_mask(me);
}

static unsigned long set_mask_inline(unsigned long mask)
{
    unsigned long old = 0;
    CHECK(inline_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, (long)&old, KERNEL_MASK_BYTES) == 0);
    return old;
}

static void block_all_inline(void)
{
    set_mask_inline(~0UL);
}

static void block_all(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
}

static void ask_id(int me)
{
    (void)me;
    CHECK(inline_syscall(SYS_gettid, 0, 0, 0, 0) == own_id());
}

static void block_all_for_good(int me)
{
    block_all_inline();
    barrier();
    ask_id(me);
}

static void unblock_all(int me)
{
    ask_id(me);
    barrier();
    CHECK(set_mask_inline(0) >> (SIGSYS - 1) & 1);
}

static void block_all_briefly(int me)
{
    CHECK(set_mask_inline(~0UL) == 0);
    barrier();
    unblock_all(me);
}

/* The others make their first system call while the first thread blocks every signal. */
static void first_blocks_all(int me)
{
    if (me == 0)
        block_all_inline();
    barrier();
    ask_id(me);
    barrier();
    CHECK((set_mask_inline(0) != 0) == (me == 0));
}

static void unblock_outside(void)
{
    set_mask_inline(0);
}

static void kill_self(int me)
{
    (void)me;
    CHECK(pthread_kill(pthread_self(), SIGUSR1) == 0);
    check_caught_once();
}

static void raise_signal(int me)
{
    (void)me;
    CHECK(raise(SIGUSR1) == 0);
    check_caught_once();
}

static void kill_neighbour(int me)
{
    static pthread_t threads[MAX_TEAM];
    threads[me] = pthread_self();
    barrier();
    if (me % 2 == 0)
        CHECK(pthread_kill(threads[neighbour(me)], SIGUSR1) == 0);
    barrier();
    if (me % 2 == 1 || (me == 0 && omp_get_num_threads() % 2 == 1)) {
        while (!caught.signals)
            continue;
        check_caught_once();
    }
}

static void leave_pending(int me)
{
    block_own(me);
    CHECK(raise(SIGRTMIN + me) == 0);
}

static void take_pending(int me)
{
    sigset_t set = own_signal(me);
    CHECK(sigtimedwait(&set, NULL, &(struct timespec){0}) == SIGRTMIN + me);
    CHECK(sigpending(&set) == 0 && !sigismember(&set, SIGRTMIN + neighbour(me)));
}

static void check_frame(int me)
{
    CHECK((size_t)(caught.frame - signal_stacks[me]) < STACK_BYTES);
}

static void check_signal_stack(int me)
{
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == signal_stacks[me] && stack.ss_flags == 0);
    raise_signal(me);
    check_frame(me);
}

static void set_signal_stack(int me)
{
    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stacks[me], .ss_size = STACK_BYTES}, NULL) == 0);
    barrier();
    check_signal_stack(me);
}

static void guard_pages(void)
{
    guarded = mmap(NULL, MAX_TEAM * STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(guarded != MAP_FAILED);
    handle(SIGSEGV);
    handle(SIGUSR1);
}

static void touch_guarded_page(int me)
{
    *(volatile char *)&guarded[me * STACK_BYTES] = 1;
    check_caught_once();
    check_frame(me);
}

static void raise_sigsys(int me)
{
    struct sigaction action;
    ask_id(me);
    CHECK(caught.signals == 0 && raise(SIGSYS) == 0);
    check_caught_once();
    CHECK(sigaction(SIGSYS, NULL, &action) == 0 && action.sa_sigaction == note);
}

static void ignore_sigsys(void)
{
    CHECK(signal(SIGSYS, SIG_IGN) == SIG_DFL);
}

static void raise_ignored_sigsys(int me)
{
    ask_id(me);
    CHECK(raise(SIGSYS) == 0);
}

static void note_id(int number)
{
    (void)number;
    handled_as = own_id();
}

static void *signal_first_thread(void *unused)
{
    while (sem_wait(&signal_wanted) == 0)
        CHECK(tgkill(getpid(), getpid(), SIGUSR1) == 0);
    return unused;
}

static void start_signaller(void)
{
    pthread_t thread;
    CHECK(sem_init(&signal_wanted, 0, 0) == 0 &&
          pthread_create(&thread, NULL, signal_first_thread, NULL) == 0);
}

/* The signal comes while the first thread carries this share. Its handler must see that thread's data. */
static void await_first_threads_handler(int me)
{
    if (me != 1)
        return;
    handled_as = 0;
    CHECK(sem_post(&signal_wanted) == 0);
    while (!handled_as)
        continue;
    CHECK(handled_as == getpid());
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void handle_by_sigset(void)
{
    handle_usr1();
    CHECK((void *)sigset(SIGUSR1, note_id) == (void *)note);
}

static void ignore_by_sigignore(void)
{
    CHECK(sigignore(SIGSYS) == 0);
}

/* The first thread keeps changing the action, while the others make calls that regul traps. */
static void change_sigsys_action(int me)
{
    struct {
        void *handler;
        unsigned long flags, restorer, mask;
    } ignore = {.handler = SIG_IGN}, old;
    for (int round = 0; round < 50; round++) {
        if (me > 0) {
            ask_id(me);
            continue;
        }
        CHECK(signal(SIGSYS, SIG_IGN) == SIG_DFL && sysv_signal(SIGSYS, SIG_DFL) == SIG_IGN);
        CHECK(syscall(SYS_rt_sigaction, SIGSYS, &ignore, &old, KERNEL_MASK_BYTES) == 0 &&
              old.handler == SIG_DFL);
        CHECK(sigset(SIGSYS, SIG_HOLD) == SIG_IGN && sigset(SIGSYS, SIG_DFL) == SIG_HOLD);
    }
}
#pragma GCC diagnostic pop

/* The program starts again, since regul goes on folding only under a filter that was inherited. */
static void forbid_call(void)
{
    handle_sigsys();
    if (getenv("FILTER_INHERITED"))
        return;
    struct filter filter;
    make_filter(&filter, (const int[]){FORBIDDEN_CALL, -1}, SECCOMP_RET_TRAP, SECCOMP_RET_ALLOW);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && setenv("FILTER_INHERITED", "1", 1) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter.program) == 0);
    CHECK(execl("/proc/self/exe", "signals", "seccomp_trap", NULL) == 0);
}

static void make_forbidden_call(int me)
{
    const int from_seccomp = 1; /* SYS_SECCOMP, which glibc's headers lack */
    (void)me;
    inline_syscall(FORBIDDEN_CALL, 0, 0, 0, 0);
    CHECK(caught.code == from_seccomp);
    check_caught_once();
}

static const struct mode modes[] = {
    {.name = "mask", .share = block_own, .later = check_mask},
    {.name = "all_blocked_briefly", .share = block_all_briefly},
    {.name = "all_blocked_by_first_thread", .share = first_blocks_all},
    {.name = "all_blocked_for_good", .share = block_all_for_good, .later = unblock_all},
    {.name = "all_blocked_outside", .share = ask_id, .before = block_all, .after = unblock_outside},
    {.name = "pthread_kill", .share = kill_self, .at_start = handle_usr1},
    {.name = "raise", .share = raise_signal, .before = handle_usr1},
    {.name = "to_neighbour", .share = kill_neighbour, .at_start = handle_usr1},
    {.name = "pending", .share = leave_pending, .later = take_pending},
    {.name = "signal_stack", .share = set_signal_stack, .later = check_signal_stack, .at_start = handle_usr1},
    {.name = "fault_on_signal_stack",
     .share = set_signal_stack,
     .later = touch_guarded_page,
     .at_start = guard_pages},
    {.name = "sigsys_handler", .share = raise_sigsys, .at_start = handle_sigsys},
    {.name = "late_sigsys_handler", .share = raise_sigsys, .later = raise_sigsys, .before = handle_sigsys},
    {.name = "sigsys_ignored", .share = raise_ignored_sigsys, .before = ignore_sigsys},
    {.name = "sigsys_changed", .share = change_sigsys_action},
    {.name = "sigignore", .share = raise_ignored_sigsys, .before = ignore_by_sigignore},
    {.name = "sigset",
     .share = await_first_threads_handler,
     .at_start = start_signaller,
     .before = handle_by_sigset},
    {.name = "seccomp_trap", .share = make_forbidden_call, .at_start = forbid_call},
    {0},
};

int main(int argc, char **argv)
{
    return run_mode(modes, argc, argv);
}
