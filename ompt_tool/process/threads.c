#include "ompt_tool/process/threads.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/process/system_calls.h"

#define ROUNDS_PER_CLOCK_READ 256
#define YIELD_AFTER_NS (50 * REGUL_US)
#define MIN_STACK_BYTES (96 << 10) /* reading the settings takes half of this */
#define OWN_STACK_BYTES (192 << 10)
#define EXIT_POLL_NS (50 * REGUL_US)
#define MAX_EXIT_POLLS 2000

size_t thread_stack_bytes;

/* glibc puts a thread's static TLS on its stack, and a Fortran program can have gigabytes of that. */
void thread_prepare(void)
{
    pthread_attr_t attributes;
    size_t (*least_stack)(const pthread_attr_t *) = dlsym(RTLD_DEFAULT, "__pthread_get_minstack");
    pthread_attr_init(&attributes);
    size_t bytes = OWN_STACK_BYTES + (least_stack ? GUARD(host_large_tls, least_stack(&attributes)) : 0);
    thread_stack_bytes = roundup(bytes, getpagesize());
    pthread_attr_destroy(&attributes);
}

static void *thread_main(void *argument)
{
    struct own_thread *thread = argument;
    thread->tid = gettid();
    thread->main(thread->argument);
    thread->ended = true;
    return NULL;
}

static bool create(struct own_thread *thread, char *stack)
{
    size_t guard_bytes = getpagesize();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    sigset_t all, own;
    GUARD(host_signals_blocked, sigfillset)(&all);
    bool created =
        mprotect(stack, guard_bytes, PROT_NONE) == 0 &&
        pthread_attr_setstack(&attributes, stack + guard_bytes, thread_stack_bytes - guard_bytes) == 0 &&
        pthread_sigmask(SIG_SETMASK, &all, &own) == 0;
    if (created) {
        created = pthread_create(&thread->handle, &attributes, thread_main, thread) == 0;
        pthread_sigmask(SIG_SETMASK, &own, NULL);
    }
    pthread_attr_destroy(&attributes);
    return created;
}

/* The stack is mapped here, since glibc would keep its own after the thread has ended. */
bool thread_start(struct own_thread *thread, const char *name, void (*main)(void *), void *argument)
{
    SYSTEM_CALLS_OR_RETURN(false);
    char *stack = mmap(NULL, thread_stack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return false;
    thread->ended = false;
    thread->main = main;
    thread->argument = argument;
    if (!create(thread, stack)) {
        munmap(stack, thread_stack_bytes);
        return false;
    }
    pthread_setname_np(thread->handle, name);
    thread->stack = stack;
    return true;
}

static bool join_and_unmap(struct own_thread *thread)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    if (pthread_timedjoin_np(thread->handle, NULL, &limit) != 0)
        return false;
    munmap(thread->stack, thread_stack_bytes);
    return true;
}

/* Joining calls free, which would reserve 64 MiB for a monitor or worker that has no arena yet. That is far
 * more than the stack. */
static bool await_end(struct own_thread *thread)
{
    for (int64_t until_ns = regul_now_ns() + REGUL_SECOND; !thread->ended && regul_now_ns() < until_ns;)
        thread_sleep(EXIT_POLL_NS);
    return thread->ended;
}

/* The kernel wakes a joiner a moment before it stops counting the thread. */
bool thread_join(struct own_thread *thread)
{
    SYSTEM_CALLS_OR_RETURN(false);
    if (!(process_stood_down && gettid() != getpid() ? await_end(thread) : join_and_unmap(thread)))
        return false;
    thread->stack = NULL;
    for (int polls = 0; polls < MAX_EXIT_POLLS && RAW_SYSCALL(SYS_tgkill, getpid(), thread->tid, 0) == 0;
         polls++)
        thread_sleep(EXIT_POLL_NS);
    return true;
}

bool thread_is_realtime(pid_t tid)
{
    long policy =
        system_calls_allowed() ? RAW_SYSCALL(SYS_sched_getscheduler, tid) & ~SCHED_RESET_ON_FORK : -1;
    return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

size_t thread_stack(pthread_t thread, void **bottom)
{
    pthread_attr_t attributes;
    size_t size = 0;
    *bottom = NULL;
    SYSTEM_CALLS_OR_RETURN(0);
    if (pthread_getattr_np(thread, &attributes) == 0) {
        pthread_attr_getstack(&attributes, bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    return size;
}

/* For the main thread, glibc would read all of /proc/self/maps. */
static size_t own_stack_bytes(void)
{
    SYSTEM_CALLS_OR_RETURN(SIZE_MAX);
    struct rlimit limit;
    void *bottom;
    size_t bytes = gettid() != getpid()                   ? thread_stack(pthread_self(), &bottom)
                   : getrlimit(RLIMIT_STACK, &limit) == 0 ? limit.rlim_cur
                                                          : 0;
    return bytes ? bytes : SIZE_MAX;
}

bool thread_has_small_stack(void)
{
    static _Thread_local size_t stack_bytes;
    if (!stack_bytes)
        stack_bytes = own_stack_bytes();
    return stack_bytes < MIN_STACK_BYTES;
}

void futex_wait(atomic_uint *word, unsigned value, int64_t timeout_ns)
{
    struct timespec timeout = {timeout_ns / REGUL_SECOND, timeout_ns % REGUL_SECOND};
    RAW_SYSCALL(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, value, timeout_ns ? (long)&timeout : 0);
}

void futex_wake(atomic_uint *word)
{
    RAW_SYSCALL(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void thread_sleep(int64_t duration_ns)
{
    atomic_uint never_woken = 0;
    futex_wait(&never_woken, 0, duration_ns);
}

void thread_yield(void)
{
    if (!process_stood_down)
        RAW_SYSCALL(SYS_sched_yield, 0);
}

/* The kernel may have woken the awaited thread on this CPU, so a longer wait yields. */
bool spin_again(struct spin *spin, int64_t limit_ns)
{
    if (!spin->over && ++spin->rounds % ROUNDS_PER_CLOCK_READ == 0) {
        int64_t now_ns = regul_now_ns();
        spin->began_ns = spin->began_ns ? spin->began_ns : now_ns;
        spin->over = now_ns - spin->began_ns >= limit_ns || system_state.contended;
        if (!spin->over && now_ns - spin->began_ns > YIELD_AFTER_NS)
            thread_yield();
    }
    cpu_relax();
    return !spin->over;
}
