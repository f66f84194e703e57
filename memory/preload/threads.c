/* Logs thread stacks in the journal, and the regions, team members and names that libregul.so reports. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libregul/base/util.h"
#include "libregul/mem/observer.h"
#include "memory/preload/writer.h"

static const void *_Atomic own_teams[JOURNAL_TEAMS];

static _Thread_local struct {
    const void *team;
    int slot; /* the team's index in the journal, or -1 */
    int number;
} own;

/* Finds the team's slot in the journal. The master thread calls first, so it is the one that claims a
 * slot. */
static int find_team_slot(struct journal *journal, const void *team)
{
    for (int slot = 0; slot < JOURNAL_TEAMS; slot++)
        if (own_teams[slot] == team)
            return slot;
    pid_t pid = getpid();
    for (int slot = 0; slot < JOURNAL_TEAMS; slot++)
        if (atomic_compare_exchange_strong(&journal->owners[slot], &(int32_t){0}, pid)) {
            own_teams[slot] = team;
            return slot;
        }
    return -1;
}

static void join_team(const void *team, int number)
{
    if (own.team == team && own.number == number)
        return;
    struct journal *journal = writer_journal();
    own.team = team;
    own.number = number;
    own.slot = journal ? find_team_slot(journal, team) : -1;
    writer_add(&(struct journal_event){.kind = JOURNAL_TEAM_MEMBER, .member = {gettid(), own.slot, number}});
}

static void log_call(const void *team, const void *code, int64_t now_ns)
{
    join_team(team, 0);
    if (own.slot < 0)
        return;
    struct journal_team *ring = &writer_journal()->teams[own.slot];
    uint64_t count = atomic_load_explicit(&ring->count, memory_order_relaxed);
    struct journal_region_change *change = &ring->changes[count % JOURNAL_CHANGES];
    atomic_store_explicit(&change->time_ns, now_ns ? now_ns : regul_now_ns(), memory_order_relaxed);
    atomic_store_explicit(&change->code, (uintptr_t)code, memory_order_relaxed);
    /* Orders the change before the count that publishes it to the reader. */
    atomic_store_explicit(&ring->count, count + 1, memory_order_release);
}

static void log_name(const void *start, size_t length, const char *name)
{
    struct journal_event event = {.kind = JOURNAL_NAME, .start = (uintptr_t)start, .length = length};
    snprintf(event.name, sizeof event.name, "%s", name ? name : "");
    writer_add(&event);
}

EXPORTED const struct regul_observer regul_observer_1 = {log_call, join_team, log_name};

static void forget_teams(void)
{
    for (int slot = 0; slot < JOURNAL_TEAMS; slot++)
        own_teams[slot] = NULL;
    own.team = NULL;
}

__attribute__((constructor)) static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, forget_teams);
}

struct start {
    void *(*main)(void *);
    void *argument;
};

static void *start_thread(void *argument)
{
    struct start start = *(struct start *)argument;
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    writer_busy = true;
    free(argument);
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &stack, &size) == 0)
            writer_add(
                &(struct journal_event){.kind = JOURNAL_STACK, .start = (uintptr_t)stack, .length = size});
        pthread_attr_destroy(&attributes);
    }
    writer_busy = false;
    return start.main(start.argument);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*main)(void *),
                            void *argument)
{
    static __typeof__(pthread_create) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "pthread_create");
    bool was_busy = writer_busy;
    writer_busy = true;
    struct start *start = malloc(sizeof *start);
    writer_busy = was_busy;
    if (!start)
        return EAGAIN;
    *start = (struct start){main, argument};
    int code = next(thread, attributes, start_thread, start);
    if (code)
        free(start);
    return code;
}
