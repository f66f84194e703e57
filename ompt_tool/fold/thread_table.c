#include "ompt_tool/fold/thread_table.h"

#include <sys/mman.h>
#include <unistd.h>

#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/process/system_calls.h"

#define BEING_FILLED (-1)
#define BLOCK_ENTRIES 64
#define HINTS 1024

_Thread_local struct thread_entry *own_entry;

/* Every entry that there has been. Blocks of them are mapped, since a worker's first malloc would reserve an
 * arena. */
static struct thread_entry *_Atomic entries;

/* The newest entry for each remainder of an id, so that a team's signals do not each search the whole list.
 */
static struct thread_entry *_Atomic hints[HINTS];

static struct thread_entry *add_block(void)
{
    struct thread_entry *block =
        mmap(NULL, BLOCK_ENTRIES * sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    struct thread_entry *last = block + BLOCK_ENTRIES - 1;
    for (struct thread_entry *entry = block; entry < last; entry++)
        entry->next = entry + 1;
    block->tid = BEING_FILLED;
    last->next = entries;
    while (!atomic_compare_exchange_weak(&entries, &last->next, block))
        continue;
    return block;
}

static struct thread_entry *claim_entry(void)
{
    for (struct thread_entry *entry = entries; entry; entry = entry->next)
        if (!entry->tid && atomic_compare_exchange_strong(&entry->tid, &(pid_t){0}, BEING_FILLED))
            return entry;
    return add_block();
}

struct thread_entry *thread_table_add(void)
{
    if (own_entry)
        return own_entry;
    SYSTEM_CALLS_OR_RETURN(NULL);
    struct thread_entry *entry = claim_entry();
    if (!entry)
        return NULL;
    /* The lock is recursive, because a signal handler may ask for the affinity. It outlasts the thread,
     * because another thread may still hold it. */
    if (!entry->thread_pointer)
        entry->affinity.lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    entry->thread = pthread_self();
    entry->thread_pointer = cpu_thread_pointer();
    entry->slot = NULL;
    entry->carrier = (struct carrier){0};
    entry->affinity.imposed = entry->affinity.unbound = false;
    entry->affinity.suspended = 0;
    sched_getaffinity(0, sizeof entry->affinity.own, &entry->affinity.own);
    entry->tid = gettid();
    hints[entry->tid % HINTS] = entry;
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

struct thread_entry *thread_table_next(const struct thread_entry *previous)
{
    struct thread_entry *entry = previous ? previous->next : entries;
    while (entry && entry->tid <= 0)
        entry = entry->next;
    return entry;
}

struct thread_entry *thread_table_find(pid_t tid)
{
    if (tid <= 0)
        return NULL;
    struct thread_entry *entry = hints[tid % HINTS];
    if (entry && entry->tid == tid)
        return entry;
    for (entry = entries; entry && entry->tid != tid;)
        entry = entry->next;
    return entry;
}

struct thread_entry *thread_table_find_pthread(pthread_t thread)
{
    struct thread_entry *entry = thread_table_next(NULL);
    while (entry && !pthread_equal(entry->thread, thread))
        entry = thread_table_next(entry);
    return entry;
}

void thread_table_after_fork(void)
{
    for (struct thread_entry *entry = entries; entry; entry = entry->next)
        *entry = (struct thread_entry){.next = entry->next};
    own_entry = NULL;
}
