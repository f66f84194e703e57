#include "ompt_tool/fold/affinity.h"

#include <string.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/arch/syscall.h"
#include "ompt_tool/process/system_calls.h"
#include "ompt_tool/process/threads.h"

atomic_uint affinity_epoch = 1;
cpu_set_t affinity_cpuset;

/* A call of this comes before each of set_mask, and checks for both. */
static bool get_mask(pid_t tid, cpu_set_t *mask)
{
    CPU_ZERO(mask);
    return system_calls_allowed() && RAW_SYSCALL(SYS_sched_getaffinity, tid, sizeof *mask, (long)mask) > 0;
}

static bool set_mask(pid_t tid, const cpu_set_t *mask)
{
    return RAW_SYSCALL(SYS_sched_setaffinity, tid, sizeof *mask, (long)mask) == 0;
}

/* Notices a change from outside the process, as by taskset. The caller holds the lock. */
static bool refresh(struct thread_entry *entry)
{
    struct affinity *affinity = &entry->affinity;
    cpu_set_t now;
    if (entry->tid <= 0 || !get_mask(entry->tid, &now))
        return false;
    bool in_force = affinity->imposed && !affinity->suspended;
    if (!CPU_EQUAL(&now, in_force ? &affinity->mask : &affinity->own)) {
        affinity->own = now;
        affinity->imposed = false;
        affinity_epoch++;
    }
    return true;
}

bool affinity_read_own(struct thread_entry *entry, cpu_set_t *own)
{
    pthread_mutex_lock(&entry->affinity.lock);
    bool known = refresh(entry);
    *own = entry->affinity.own;
    pthread_mutex_unlock(&entry->affinity.lock);
    return known;
}

bool affinity_impose(struct thread_entry *entry, const cpu_set_t *mask)
{
    struct affinity *affinity = &entry->affinity;
    pthread_mutex_lock(&affinity->lock);
    bool done = affinity->imposed && CPU_EQUAL(mask, &affinity->mask);
    if (!done && !process_stood_down && refresh(entry)) {
        struct affinity before = {.imposed = affinity->imposed, .mask = affinity->mask};
        affinity->unbound |= CPU_EQUAL(&affinity->own, &affinity_cpuset);
        affinity->mask = *mask; /* before the call, in which the thread may lose its CPU for good */
        affinity->imposed = true;
        if (!(done = affinity->suspended || set_mask(entry->tid, mask))) {
            affinity->mask = before.mask;
            affinity->imposed = before.imposed;
        }
    }
    pthread_mutex_unlock(&affinity->lock);
    return done;
}

/* If the kernel refuses, the mask stays imposed, so that the next call tries again. */
static void restore(struct thread_entry *entry)
{
    struct affinity *affinity = &entry->affinity;
    pthread_mutex_lock(&affinity->lock);
    if (affinity->imposed && refresh(entry) && affinity->imposed)
        affinity->imposed = !set_mask(entry->tid, &affinity->own);
    pthread_mutex_unlock(&affinity->lock);
}

void affinity_restore(struct thread_entry *entry)
{
    if (entry->affinity.imposed)
        restore(entry);
}

static void restore_without_locks(void)
{
    for (struct thread_entry *entry = NULL; (entry = thread_table_next(entry));) {
        cpu_set_t now;
        if (entry->affinity.imposed && get_mask(entry->tid, &now) && CPU_EQUAL(&now, &entry->affinity.mask))
            set_mask(entry->tid, &entry->affinity.own);
    }
}

/* A lock's holder may be pinned behind a real-time thread that spins, and runs only once it is unpinned. */
void affinity_restore_all(void)
{
    for (struct thread_entry *entry = NULL; (entry = thread_table_next(entry));) {
        while (pthread_mutex_trylock(&entry->affinity.lock) != 0) {
            restore_without_locks();
            thread_sleep(REGUL_MS);
        }
        restore(entry);
        pthread_mutex_unlock(&entry->affinity.lock);
    }
}

void affinity_follow_cpuset(const cpu_set_t *cpuset)
{
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    bool changed = !CPU_EQUAL(cpuset, &affinity_cpuset);
    for (struct thread_entry *entry = NULL; (entry = thread_table_next(entry));) {
        struct affinity *affinity = &entry->affinity;
        pthread_mutex_lock(&affinity->lock);
        affinity->unbound = changed && (affinity->unbound || CPU_EQUAL(&affinity->own, &affinity_cpuset));
        if (affinity->unbound && refresh(entry) && set_mask(entry->tid, &all))
            affinity->imposed = false;
        refresh(entry);
        pthread_mutex_unlock(&affinity->lock);
    }
    affinity_cpuset = *cpuset;
    affinity_epoch++;
}

void affinity_suspend(struct thread_entry *entry)
{
    struct affinity *affinity = &entry->affinity;
    pthread_mutex_lock(&affinity->lock);
    if (GUARD(turns_new_threads, affinity->imposed) && refresh(entry) && affinity->imposed)
        set_mask(entry->tid, &affinity->own);
    affinity->suspended++;
    pthread_mutex_unlock(&affinity->lock);
}

void affinity_resume(struct thread_entry *entry)
{
    struct affinity *affinity = &entry->affinity;
    pthread_mutex_lock(&affinity->lock);
    if (--affinity->suspended == 0 && affinity->imposed && system_calls_allowed())
        affinity->imposed = set_mask(entry->tid, &affinity->mask);
    pthread_mutex_unlock(&affinity->lock);
}

void affinity_restore_in_child(const struct thread_entry *entry)
{
    cpu_set_t now;
    if (entry && entry->affinity.imposed && get_mask(0, &now) && CPU_EQUAL(&now, &entry->affinity.mask))
        set_mask(0, &entry->affinity.own);
}

void affinity_begin_call(struct thread_entry *entry)
{
    if (entry)
        pthread_mutex_lock(&entry->affinity.lock);
}

/* The imposed mask must not appear in the program's buffer even for a moment: libgomp's threads share theirs.
 */
long affinity_read_for_program(struct thread_entry *entry, pid_t tid, size_t size, void *mask)
{
    if (!entry)
        return RAW_SYSCALL(SYS_sched_getaffinity, tid, (long)size, (long)mask);
    struct affinity *affinity = &entry->affinity;
    cpu_set_t now;
    pthread_mutex_lock(&affinity->lock);
    bool hides = affinity->imposed && mask && size % sizeof(long) == 0;
    long filled = hides ? RAW_SYSCALL(SYS_sched_getaffinity, tid, (long)MIN(size, sizeof now), (long)&now)
                        : RAW_SYSCALL(SYS_sched_getaffinity, tid, (long)size, (long)mask);
    if (hides && filled > 0)
        memcpy(mask,
               GUARD(turns_own_mask, memcmp(&now, &affinity->mask, filled) == 0) ? &affinity->own : &now,
               filled);
    pthread_mutex_unlock(&affinity->lock);
    return filled;
}

void affinity_end_set(struct thread_entry *entry, bool succeeded)
{
    if (!entry)
        return;
    if (succeeded) {
        entry->affinity.imposed = entry->affinity.unbound = false;
        refresh(entry);
    }
    pthread_mutex_unlock(&entry->affinity.lock);
}
