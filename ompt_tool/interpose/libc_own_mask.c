/* Detours for fork, exec, and the functions that hand on the caller's CPU mask from within libc. The caller
 * has its own mask for the whole call. Restoring it at the start would not do, since the monitor pins the
 * threads of a call that overruns at any moment. */
#include <stdarg.h>

#include "libregul/base/util.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/interpose/libc.h"
#include "ompt_tool/process/system_calls.h"

/* Where the mask of the thread's last child of vfork comes from. That child shares this variable. */
static _Thread_local enum {
    MASK_UNKNOWN,
    MASK_INHERITED,
    MASK_CHOSEN
} child_mask;

/* A child of vfork, clone or _Fork has its parent's entry, and must leave that alone. */
static bool is_caller(const struct thread_entry *entry)
{
    return entry && system_calls_allowed() && entry->tid == RAW_SYSCALL(SYS_gettid, 0);
}

/* vfork can have no detour, since it returns twice on one stack. So its child may inherit any mask that regul
 * imposes, and the parent may have another by the time that the child calls exec. */
void libc_before_vfork(void)
{
    cpu_set_t own;
    child_mask = own_entry && affinity_read_own(own_entry, &own) ? MASK_INHERITED : MASK_UNKNOWN;
}

void libc_note_mask_set(void)
{
    if (child_mask == MASK_INHERITED)
        child_mask = MASK_CHOSEN;
}

static void restore_in_child(const struct thread_entry *entry)
{
    cpu_set_t now = {0};
    if (!entry || child_mask == MASK_UNKNOWN)
        affinity_restore_in_child(entry);
    else if (child_mask == MASK_INHERITED && system_calls_allowed() &&
             RAW_SYSCALL(SYS_sched_getaffinity, 0, sizeof now, (long)&now) > 0 &&
             !CPU_EQUAL(&now, &entry->affinity.own))
        RAW_SYSCALL(SYS_sched_setaffinity, 0, sizeof now, (long)&entry->affinity.own);
}

/* Returns the entry to resume, or NULL. */
static struct thread_entry *take_own_mask(const char *name)
{
    home_move(name);
    struct thread_entry *entry = own_entry;
    if (!is_caller(entry)) {
        restore_in_child(entry);
        return NULL;
    }
    affinity_suspend(entry);
    return entry;
}

static void resume_pinning(struct thread_entry *entry)
{
    if (is_caller(entry))
        affinity_resume(entry);
}

long libc_execute(long number, const long *arguments)
{
    struct thread_entry *entry = take_own_mask("execve");
    long result = cpu_syscall(number, arguments);
    resume_pinning(entry);
    return result;
}

// clang-format off
#define PLAIN_FUNCTIONS(X) \
    X(execv) X(execve) X(execveat) X(execvp) X(execvpe) X(fexecve) X(clone) X(_Fork) X(timer_create) \
    X(mq_notify) X(getaddrinfo_a) X(wordexp) X(aio_read) X(aio_read64) X(aio_write) X(aio_write64) \
    X(aio_fsync) X(aio_fsync64) X(lio_listio) X(lio_listio64)
// clang-format on

/* Each takes at most seven integers or pointers. All seven are passed on, whether or not they were passed. */
#define PLAIN_DETOUR(name)                                                                                   \
    DETOUR(int, name, long a, long b, long c, long d, long e, long f, long g)                                \
    {                                                                                                        \
        struct thread_entry *entry = take_own_mask(#name);                                                   \
        int result = real_##name(a, b, c, d, e, f, g);                                                       \
        resume_pinning(entry);                                                                               \
        return result;                                                                                       \
    }
PLAIN_FUNCTIONS(PLAIN_DETOUR)

#define FORK_DETOUR(name)                                                                                    \
    DETOUR(int, name, long a, long b, long c, long d)                                                        \
    {                                                                                                        \
        struct thread_entry *entry = take_own_mask(#name);                                                   \
        sigsys_unblocked = false;                                                                            \
        lifecycle_before_new_process();                                                                      \
        int result = real_##name(a, b, c, d);                                                                \
        resume_pinning(entry);                                                                               \
        return result;                                                                                       \
    }
FORK_DETOUR(fork)
FORK_DETOUR(forkpty)
FORK_DETOUR(daemon)

static size_t count_words(va_list words)
{
    va_list copy;
    va_copy(copy, words);
    size_t count = 0;
    while (va_arg(copy, const char *))
        count++;
    va_end(copy);
    return count;
}

/* Calls a function like execv with a list of arguments that ends in NULL, and may be followed by an
 * environment. */
static int execute_list(__typeof__(detour_execv) *execute, const char *path, const char *first, va_list words)
{
    size_t count = count_words(words);
    const char *vector[count + 2];
    vector[0] = first;
    for (size_t i = 0; i <= count; i++)
        vector[i + 1] = va_arg(words, const char *);
    char **environment = execute == detour_execve ? va_arg(words, char **) : NULL;
    return execute((long)path, (long)vector, (long)environment, 0, 0, 0, 0);
}

#define LIST_DETOUR(name, vector_name)                                                                       \
    DETOUR(int, name, const char *path, const char *first, ...)                                              \
    {                                                                                                        \
        va_list words;                                                                                       \
        va_start(words, first);                                                                              \
        int result = execute_list(detour_##vector_name, path, first, words);                                 \
        va_end(words);                                                                                       \
        return result;                                                                                       \
    }
LIST_DETOUR(execl, execv)
LIST_DETOUR(execle, execve)
LIST_DETOUR(execlp, execvp)

#define PLAIN_ENTRY(name) DETOUR_ENTRY(name),
const struct detour libc_own_mask_detours[] = {
    DETOUR_ENTRY(fork),
    DETOUR_ENTRY(forkpty),
    DETOUR_ENTRY(daemon),
    DETOUR_ENTRY(execl),
    DETOUR_ENTRY(execle),
    DETOUR_ENTRY(execlp),
    PLAIN_FUNCTIONS(PLAIN_ENTRY){0},
};
