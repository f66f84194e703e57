/* Detours that hide regul's pinning from the program. A thread reads its own mask, finds itself on one of its
 * own CPUs, and hands its own mask to the threads and programs that it starts. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>

#include "libregul/base/guard.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/fiber.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/interpose/libc.h"
#include "ompt_tool/process/system_calls.h"

static pid_t thread_meant(pid_t tid)
{
    return tid || system_calls_forbidden ? tid : home_thread_id();
}

long libc_get_affinity(const long *arguments)
{
    pid_t tid = thread_meant((pid_t)arguments[0]);
    return affinity_read_for_program(thread_table_find(tid), tid, (size_t)arguments[1], (void *)arguments[2]);
}

static void end_set(struct thread_entry *entry, bool succeeded)
{
    affinity_end_set(entry, succeeded);
    if (entry && succeeded)
        team_repin_all();
}

long libc_set_affinity(const long *arguments)
{
    home_move("sched_setaffinity");
    struct thread_entry *entry = thread_table_find(thread_meant((pid_t)arguments[0]));
    affinity_begin_call(entry);
    long result = cpu_syscall(SYS_sched_setaffinity, arguments);
    if (result == 0)
        libc_note_mask_set();
    end_set(entry, result == 0);
    return result;
}

/* Returns 0 or an error number. As libc does, it clears the part of the mask that the kernel has no CPUs
 * for. */
static int read_mask(pid_t tid, size_t size, cpu_set_t *mask)
{
    long filled = libc_get_affinity((const long[]){tid, (long)size, (long)mask});
    if (filled < 0)
        return (int)-filled;
    memset((char *)mask + filled, 0, size - filled);
    return 0;
}

static int fail_with(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

DETOUR(int, sched_getaffinity, pid_t tid, size_t size, cpu_set_t *mask)
{
    return fail_with(read_mask(tid, size, mask));
}

DETOUR(int, sched_setaffinity, pid_t tid, size_t size, const cpu_set_t *mask)
{
    return fail_with(
        (int)-libc_set_affinity((const long[CPU_SYSCALL_ARGUMENTS]){tid, (long)size, (long)mask}));
}

DETOUR(int, pthread_getaffinity_np, pthread_t thread, size_t size, cpu_set_t *mask)
{
    const struct thread_entry *entry = thread_table_find_pthread(thread);
    return entry ? read_mask(entry->tid, size, mask) : real_pthread_getaffinity_np(thread, size, mask);
}

DETOUR(int, pthread_setaffinity_np, pthread_t thread, size_t size, const cpu_set_t *mask)
{
    home_move("pthread_setaffinity_np");
    struct thread_entry *entry = thread_table_find_pthread(thread);
    affinity_begin_call(entry);
    int error = real_pthread_setaffinity_np(thread, size, mask);
    end_set(entry, error == 0);
    return error;
}

DETOUR(int, pthread_getattr_np, pthread_t thread, pthread_attr_t *attributes)
{
    home_move("pthread_getattr_np");
    struct thread_entry *entry = thread_table_find_pthread(thread);
    if (entry)
        affinity_suspend(entry);
    int error = real_pthread_getattr_np(thread, attributes);
    if (entry)
        affinity_resume(entry);
    return error;
}

/* Programs index their data by this number, and rely on bound threads to get different ones. */
static int own_cpu_near(int cpu)
{
    const struct thread_entry *entry = own_entry;
    if (cpu < 0 || !entry || !(entry->affinity.imposed || self.share))
        return cpu;
    for (int i = 0; i < CPU_SETSIZE; i++)
        if (CPU_ISSET((cpu + i) % CPU_SETSIZE, &entry->affinity.own))
            return (cpu + i) % CPU_SETSIZE;
    return cpu;
}

DETOUR(int, sched_getcpu, void)
{
    return GUARD(turns_own_cpu, own_cpu_near)(real_sched_getcpu());
}

DETOUR(int, getcpu, unsigned *cpu, unsigned *node)
{
    int result = real_getcpu(cpu, node);
    if (result == 0 && cpu)
        *cpu = own_cpu_near((int)*cpu);
    return result;
}

static void resume_pinning(struct thread_entry *const *entry)
{
    if (*entry)
        affinity_resume(*entry);
}

/* Gives the caller its own thread, and its own mask until the end of the enclosing block. */
#define WITH_OWN_MASK(name)                                                                                  \
    home_move(#name);                                                                                        \
    __attribute__((cleanup(resume_pinning))) struct thread_entry *entry = own_entry;                         \
    if (entry)                                                                                               \
    affinity_suspend(entry)

#define THREAD_STARTER(name, refusal, arguments, ...)                                                        \
    DETOUR(int, name, __VA_ARGS__)                                                                           \
    {                                                                                                        \
        WITH_OWN_MASK(name);                                                                                 \
        int result = real_##name arguments;                                                                  \
        return result == (refusal) && make_room_for_thread() ? real_##name arguments : result;               \
    }
#define PROCESS_STARTER(type, name, arguments, ...)                                                          \
    DETOUR(type, name, __VA_ARGS__)                                                                          \
    {                                                                                                        \
        WITH_OWN_MASK(name);                                                                                 \
        lifecycle_before_new_process();                                                                      \
        return real_##name arguments;                                                                        \
    }
#define SPAWNER(name)                                                                                        \
    PROCESS_STARTER(int, name, (a, b, c, d, e, f), pid_t *a, const char *b,                                  \
                    const posix_spawn_file_actions_t *c, const posix_spawnattr_t *d, char *const *e,         \
                    char *const *f)

static bool make_room_for_thread(void)
{
    return GUARD(limit_new_thread, lifecycle_give_back_threads("the program could not start a thread"));
}

THREAD_STARTER(pthread_create, EAGAIN, (a, fiber_enlarge_stack(b, c, &(pthread_attr_t){0}), c, d),
               pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d)
THREAD_STARTER(thrd_create, thrd_error, (a, b, c), thrd_t *a, thrd_start_t b, void *c)
PROCESS_STARTER(int, system, (a), const char *a)
PROCESS_STARTER(FILE *, popen, (a, b), const char *a, const char *b)
SPAWNER(posix_spawn)
SPAWNER(posix_spawnp)

const struct detour libc_affinity_detours[] = {
    DETOUR_ENTRY(sched_getaffinity),
    DETOUR_ENTRY(sched_setaffinity),
    DETOUR_ENTRY(pthread_getaffinity_np),
    DETOUR_ENTRY(pthread_setaffinity_np),
#ifndef __SANITIZE_THREAD__ /* it calls this on each new thread, before instrumented code may run there */
    DETOUR_ENTRY(pthread_getattr_np),
#endif
    DETOUR_ENTRY(sched_getcpu),
    DETOUR_ENTRY(getcpu),
    DETOUR_ENTRY(pthread_create),
    DETOUR_ENTRY(thrd_create),
    DETOUR_ENTRY(system),
    DETOUR_ENTRY(popen),
    DETOUR_ENTRY(posix_spawn),
    DETOUR_ENTRY(posix_spawnp),
    {0},
};
