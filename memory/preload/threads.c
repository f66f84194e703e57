/* Tells the journal of threads' stacks, and passes on what libregul.so says of regions, seats and names. */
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
    int place; /* in the journal, or -1 */
    int number;
} own;

/* The master asks first, and so is the one to take a place. */
static int find_place(struct journal *journal, const void *team)
{
    for (int place = 0; place < JOURNAL_TEAMS; place++)
        if (own_teams[place] == team)
            return place;
    pid_t pid = getpid();
    for (int place = 0; place < JOURNAL_TEAMS; place++)
        if (atomic_compare_exchange_strong(&journal->owners[place], &(int32_t){0}, pid)) {
            own_teams[place] = team;
            return place;
        }
    return -1;
}

static void take_seat(const void *team, int number)
{
    if (own.team == team && own.number == number)
        return;
    struct journal *journal = writer_journal();
    own.team = team;
    own.number = number;
    own.place = journal ? find_place(journal, team) : -1;
    writer_add(&(struct journal_note){.kind = JOURNAL_TEAM_MEMBER, .seat = {gettid(), own.place, number}});
}

static void note_call(const void *team, const void *code, int64_t now_ns)
{
    take_seat(team, 0);
    if (own.place < 0)
        return;
    struct journal_team *steps = &writer_journal()->teams[own.place];
    uint64_t count = atomic_load_explicit(&steps->count, memory_order_relaxed);
    struct journal_step *step = &steps->steps[count % JOURNAL_STEPS];
    atomic_store_explicit(&step->time_ns, now_ns ? now_ns : regul_now_ns(), memory_order_relaxed);
    atomic_store_explicit(&step->code, (uintptr_t)code, memory_order_relaxed);
    /* Orders the step before the count that shows it to the reader. */
    atomic_store_explicit(&steps->count, count + 1, memory_order_release);
}

static void note_name(const void *start, size_t length, const char *name)
{
    struct journal_note note = {.kind = JOURNAL_NAME, .start = (uintptr_t)start, .length = length};
    snprintf(note.name, sizeof note.name, "%s", name ? name : "");
    writer_add(&note);
}

EXPORTED const struct regul_observer regul_observer_1 = {note_call, take_seat, note_name};

static void forget_teams(void)
{
    for (int place = 0; place < JOURNAL_TEAMS; place++)
        own_teams[place] = NULL;
    own.team = NULL;
}

__attribute__((constructor)) static void follow_forks(void)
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
                &(struct journal_note){.kind = JOURNAL_STACK, .start = (uintptr_t)stack, .length = size});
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
