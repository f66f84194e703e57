#include "ompt_tool/fold/thread_table.h"

#include <unistd.h>

#include "ompt_tool/arch/cpu.h"

#define MAX_THREADS 4096
#define BEING_FILLED (-1)

_Thread_local struct thread_entry *own_entry;

static struct thread_entry entries[MAX_THREADS];
static atomic_int used_end;

static struct thread_entry *claim_entry(void)
{
    for (int i = 0; i < MAX_THREADS; i++) {
        pid_t none = 0;
        if (entries[i].tid || !atomic_compare_exchange_strong(&entries[i].tid, &none, BEING_FILLED))
            continue;
        for (int end = used_end; end <= i && !atomic_compare_exchange_weak(&used_end, &end, i + 1);)
            continue;
        return &entries[i];
    }
    return NULL;
}

struct thread_entry *thread_table_add(void)
{
    struct thread_entry *entry = own_entry ? NULL : claim_entry();
    if (!entry)
        return own_entry;
    /* The lock is recursive, because a signal handler may ask for the affinity. It outlasts the thread,
     * because another thread may still hold it. */
    if (!entry->thread_pointer)
        entry->affinity.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    entry->thread = pthread_self();
    entry->thread_pointer = cpu_thread_pointer();
    entry->slot = NULL;
    entry->carrier = (struct carrier){0};
    entry->affinity.imposed = false;
    entry->affinity.suspended = 0;
    sched_getaffinity(0, sizeof entry->affinity.own, &entry->affinity.own);
    entry->tid = gettid();
    return own_entry = entry;
}

void thread_table_remove(void)
{
    struct thread_entry *entry = own_entry;
    if (!entry)
        return;
    own_entry = NULL;
    pthread_mutex_lock(&entry->affinity.lock);
    entry->affinity.imposed = false;
    entry->tid = 0;
    pthread_mutex_unlock(&entry->affinity.lock);
}

struct thread_entry *thread_table_find(pid_t tid)
{
    for (int i = 0, end = tid > 0 ? used_end : 0; i < end; i++)
        if (entries[i].tid == tid)
            return &entries[i];
    return NULL;
}

struct thread_entry *thread_table_find_pthread(pthread_t thread)
{
    for (int i = 0, end = used_end; i < end; i++)
        if (entries[i].tid > 0 && pthread_equal(entries[i].thread, thread))
            return &entries[i];
    return NULL;
}

void thread_table_after_fork(void)
{
    for (int i = 0; i < used_end; i++)
        entries[i] = (struct thread_entry){0};
    own_entry = NULL;
}
