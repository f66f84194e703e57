/* Detours for a thread's identity: its id, its CPU clock, the mutexes that the kernel knows it to own, its
 * yielding, and calls of syscall(). */
#include <errno.h>
#include <pthread.h>

#include "libregul/base/util.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carry.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/signals.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/fold/trap.h"
#include "ompt_tool/interpose/libc.h"

/* Flags in a glibc mutex's kind: it inherits priority, or has a ceiling. A robust mutex needs no detour,
 * since its owner's id and list are thread-local data. */
#define PRIORITY_KINDS (32 | 64)

DETOUR(pid_t, gettid, void)
{
    return home_thread_id();
}

DETOUR(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (trap_is_thread_clock(clock))
        home_move("clock_gettime for a thread's CPU time");
    return real_clock_gettime(clock, time);
}

DETOUR(int, sched_yield, void)
{
    return carry_yield(__builtin_return_address(0)) ? 0 : real_sched_yield();
}

#define MUTEX_DETOUR(name, parameters, arguments)                                                            \
    DETOUR(int, name, pthread_mutex_t *mutex REGUL_LIST parameters)                                          \
    {                                                                                                        \
        if (mutex->__data.__kind & PRIORITY_KINDS)                                                           \
            home_move(#name " on a mutex with priorities");                                                  \
        return real_##name(mutex REGUL_LIST arguments);                                                      \
    }

// clang-format off
MUTEX_DETOUR(pthread_mutex_lock, (), ())
MUTEX_DETOUR(pthread_mutex_trylock, (), ())
MUTEX_DETOUR(pthread_mutex_unlock, (), ())
MUTEX_DETOUR(pthread_mutex_timedlock, (, const struct timespec *limit), (, limit))
MUTEX_DETOUR(pthread_mutex_clocklock, (, clockid_t clock, const struct timespec *limit), (, clock, limit))
// clang-format on

/* Returns whether regul has made the call. Otherwise the caller is now on the right thread to make it. */
static bool make_call(long number, const long *arguments, long *result)
{
    switch (number) {
    case SYS_gettid:
        *result = home_thread_id();
        return true;
    case SYS_sched_getaffinity:
        *result = libc_get_affinity(arguments);
        return true;
    case SYS_sched_setaffinity:
        *result = libc_set_affinity(arguments);
        return true;
    case SYS_rt_sigaction:
        *result = signals_set_kernel_action(arguments);
        return true;
    case SYS_prctl:
    case SYS_seccomp:
        libc_before_restricting(number, arguments);
        return false;
    case SYS_sched_setscheduler:
    case SYS_sched_setattr:
        libc_before_sched_setattr((pid_t)arguments[0]);
        *result = cpu_syscall(number, arguments);
        lifecycle_check_policies();
        return true;
    case SYS_clock_gettime:
    case SYS_getrusage:
    case SYS_rt_sigprocmask:
        home_move(trap_describe_call(number));
        team_note_signal_mask();
        return false;
#ifdef SYS_fork
    case SYS_fork:
#endif
#ifdef SYS_clone3
    case SYS_clone3:
#endif
    case SYS_clone:
        home_move("the kernel to start a thread or a process");
        if (own_entry)
            affinity_restore(own_entry);
        return false;
    case SYS_execve:
    case SYS_execveat:
        *result = libc_execute(number, arguments);
        return true;
    default:
        break;
    }
    struct thread_slot *slot = home_borrowed_slot();
    if (slot && trap_call_in_place(slot, number, arguments, result))
        return true;
    if (slot)
        home_move(trap_describe_call(number));
    return false;
}

/* Like libc's, it takes all six arguments whether or not they were passed. */
DETOUR(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
    const long most_error = 4095, arguments[] = {a, b, c, d, e, f};
    long result;
    if (!make_call(number, arguments, &result))
        return real_syscall(number, a, b, c, d, e, f);
    if (result >= 0 || result < -most_error)
        return result;
    errno = (int)-result;
    return -1;
}

const struct detour libc_thread_detours[] = {
    DETOUR_ENTRY(gettid),
    DETOUR_ENTRY(clock_gettime),
    DETOUR_ENTRY(sched_yield),
    DETOUR_ENTRY(syscall),
    DETOUR_ENTRY(pthread_mutex_lock),
    DETOUR_ENTRY(pthread_mutex_trylock),
    DETOUR_ENTRY(pthread_mutex_unlock),
    DETOUR_ENTRY(pthread_mutex_timedlock),
    DETOUR_ENTRY(pthread_mutex_clocklock),
    {0},
};
