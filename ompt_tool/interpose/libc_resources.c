/* Detours for the calls by which a program restricts itself or runs into a limit. regul stands down if it
 * would be in the way. */
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "libregul/base/guard.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/interpose/libc.h"
#include "ompt_tool/record/part.h"

/* libseccomp finds out what the kernel supports by calls that cannot succeed. */
static bool installs_filter(long number, const long *arguments)
{
    int first = (int)arguments[0];
    if (number == SYS_prctl)
        return first == PR_SET_SECCOMP && (arguments[1] == SECCOMP_MODE_STRICT || arguments[2]);
    return first == SECCOMP_SET_MODE_STRICT ? !(unsigned)arguments[1]
                                            : first == SECCOMP_SET_MODE_FILTER && arguments[2];
}

void libc_before_restricting(long number, const long *arguments)
{
    home_move(number == SYS_prctl ? "prctl" : "seccomp");
    sigsys_unblocked = false;
    if (GUARD(sandbox_own_filter, installs_filter(number, arguments))) {
        record_stop_growing();
        lifecycle_before_filter();
    }
}

/* Like libc's, it takes all arguments whether or not they were passed. */
DETOUR(int, prctl, int option, long a, long b, long c, long d)
{
    libc_before_restricting(SYS_prctl, (const long[]){option, a, b});
    return real_prctl(option, a, b, c, d);
}

#define SCHEDULING_DETOUR(name, arguments, ...)                                                              \
    DETOUR(int, name, __VA_ARGS__)                                                                           \
    {                                                                                                        \
        home_move(#name);                                                                                    \
        int result = real_##name arguments;                                                                  \
        lifecycle_check_policies();                                                                          \
        return result;                                                                                       \
    }

SCHEDULING_DETOUR(sched_setscheduler, (a, b, c), pid_t a, int b, const void *c)
SCHEDULING_DETOUR(pthread_setschedparam, (a, b, c), pthread_t a, int b, const void *c)

/* The kernel refuses SCHED_DEADLINE to a thread that is pinned. */
void libc_before_sched_setattr(pid_t tid)
{
    home_move("sched_setattr");
    struct thread_entry *entry = tid ? thread_table_find(tid) : own_entry;
    if (entry)
        GUARD(host_deadline, affinity_restore(entry));
}

DETOUR(int, sched_setattr, pid_t tid, void *attributes, unsigned flags)
{
    libc_before_sched_setattr(tid);
    int result = real_sched_setattr(tid, attributes, flags);
    lifecycle_check_policies();
    return result;
}

/* A process can enter a user namespace only while it has one thread. */
#define NAMESPACE_DETOUR(name, arguments, ...)                                                               \
    DETOUR(int, name, __VA_ARGS__)                                                                           \
    {                                                                                                        \
        home_move(#name);                                                                                    \
        int result = real_##name arguments;                                                                  \
        return result < 0 && errno == EINVAL && lifecycle_give_back_threads(#name " failed")                 \
                   ? real_##name arguments                                                                   \
                   : result;                                                                                 \
    }

NAMESPACE_DETOUR(unshare, (a), int a)
NAMESPACE_DETOUR(setns, (a, b), int a, int b)

#define LIMIT_DETOUR(name, arguments, ...)                                                                   \
    DETOUR(int, name, __VA_ARGS__)                                                                           \
    {                                                                                                        \
        int result = real_##name arguments;                                                                  \
        if (result == 0 && limit && resource == RLIMIT_AS)                                                   \
            record_fit_memory_limit();                                                                       \
        return result;                                                                                       \
    }

LIMIT_DETOUR(setrlimit, (resource, limit), int resource, const void *limit)
LIMIT_DETOUR(setrlimit64, (resource, limit), int resource, const void *limit)
LIMIT_DETOUR(prlimit, (pid, resource, limit, old), pid_t pid, int resource, const void *limit, void *old)
LIMIT_DETOUR(prlimit64, (pid, resource, limit, old), pid_t pid, int resource, const void *limit, void *old)

const struct detour libc_resource_detours[] = {
    DETOUR_ENTRY(prctl),
    DETOUR_ENTRY(sched_setscheduler),
    DETOUR_ENTRY(sched_setattr),
    DETOUR_ENTRY(pthread_setschedparam),
    DETOUR_ENTRY(unshare),
    DETOUR_ENTRY(setns),
    DETOUR_ENTRY(setrlimit),
    DETOUR_ENTRY(setrlimit64),
    DETOUR_ENTRY(prlimit),
    DETOUR_ENTRY(prlimit64),
    {0},
};
