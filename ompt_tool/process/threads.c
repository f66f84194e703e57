#include "ompt_tool/process/threads.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <unistd.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/process/process.h"

#define SPIN_NS (200 * REGUL_US)
#define MIN_STACK_BYTES (96 << 10) /* reading the settings takes half of this */

bool thread_start(pthread_t *thread, const char *name, void *(*main)(void *), void *argument)
{
    int saved_errno = errno;
    sigset_t all, own;
    GUARD(host_signals_blocked, sigfillset)(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    pthread_t started;
    int error = pthread_create(&started, NULL, main, argument);
    pthread_sigmask(SIG_SETMASK, &own, NULL);
    if (!error) {
        pthread_setname_np(started, name);
        if (thread)
            *thread = started;
        else
            pthread_detach(started);
    }
    errno = saved_errno;
    return !error;
}

size_t thread_stack(pthread_t thread, void **bottom)
{
    int saved_errno = errno;
    pthread_attr_t attributes;
    size_t size = 0;
    *bottom = NULL;
    if (pthread_getattr_np(thread, &attributes) == 0) {
        pthread_attr_getstack(&attributes, bottom, &size);
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
    return size;
}

bool thread_has_small_stack(void)
{
    static _Thread_local size_t stack_bytes;
    void *bottom;
    if (!stack_bytes && (gettid() == getpid() || !(stack_bytes = thread_stack(pthread_self(), &bottom))))
        stack_bytes = SIZE_MAX;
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
    struct timespec duration = {duration_ns / REGUL_SECOND, duration_ns % REGUL_SECOND};
    RAW_SYSCALL(SYS_nanosleep, (long)&duration);
}

bool spin_while_equal(atomic_uint *word, unsigned value, bool wanted)
{
    int64_t until_ns = 0;
    for (int round = 0; atomic_load_explicit(word, memory_order_acquire) == value; round++) {
        if (!wanted)
            return false;
        if (round % 256 == 255) {
            int64_t now_ns = regul_now_ns();
            until_ns = until_ns ? until_ns : now_ns + SPIN_NS;
            wanted = now_ns < until_ns && !system_state.contended;
        }
        cpu_relax();
    }
    return true;
}
