#include "ompt_tool/offspring.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

#include "libregul/util.h"
#include "ompt_tool/cpu.h"
#include "ompt_tool/rebind.h"
#include "ompt_tool/team.h"

// clang-format off
#define STRINGS char *const *
#define SPAWN_PARAMETERS \
    (pid_t *a, const char *b, const posix_spawn_file_actions_t *c, const posix_spawnattr_t *d, STRINGS e, STRINGS f)

/* X(result, name, parameters, arguments) */
#define STARTERS(X) \
    X(int, pthread_create, (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), (a, b, c, d)) \
    X(int, thrd_create, (thrd_t *a, thrd_start_t b, void *c), (a, b, c)) \
    X(int, posix_spawn, SPAWN_PARAMETERS, (a, b, c, d, e, f)) \
    X(int, posix_spawnp, SPAWN_PARAMETERS, (a, b, c, d, e, f)) \
    X(int, system, (const char *a), (a)) \
    X(FILE *, popen, (const char *a, const char *b), (a, b))
#define REPLACERS(X) \
    X(int, execv, (const char *a, STRINGS b), (a, b)) \
    X(int, execvp, (const char *a, STRINGS b), (a, b)) \
    X(int, execve, (const char *a, STRINGS b, STRINGS c), (a, b, c)) \
    X(int, execvpe, (const char *a, STRINGS b, STRINGS c), (a, b, c)) \
    X(int, fexecve, (int a, STRINGS b, STRINGS c), (a, b, c))

/* X(name, how many arguments follow the list's NULL) */
#define LIST_REPLACERS(X) X(execl, 0) X(execlp, 0) X(execle, 1)
// clang-format on

#define TARGET_FIELD(result, name, ...) void *name;
#define LIST_TARGET_FIELD(name, more) TARGET_FIELD(int, name, more)
static struct {
    STARTERS(TARGET_FIELD) REPLACERS(TARGET_FIELD) LIST_REPLACERS(LIST_TARGET_FIELD)
} targets;

static void unpin(void)
{
    struct team *team = team_of_share();
    if (team)
        turns_suspend(team);
}

#define STARTER(result, name, parameters, arguments)                                                         \
    static result unpinned_##name parameters                                                                 \
    {                                                                                                        \
        struct team *team = team_of_share();                                                                 \
        bool was_pinned = team && turns_begin_start(team);                                                   \
        __typeof__(name) *target = targets.name;                                                             \
        __typeof__(result) value = target arguments;                                                         \
        if (team)                                                                                            \
            turns_end_start(team, was_pinned);                                                               \
        return value;                                                                                        \
    }

/* If exec fails the caller stays unpinned, since it may be a child of vfork, which must take no lock. */
#define REPLACER(result, name, parameters, arguments)                                                        \
    static result unpinned_##name parameters                                                                 \
    {                                                                                                        \
        unpin();                                                                                             \
        __typeof__(name) *target = targets.name;                                                             \
        return target arguments;                                                                             \
    }

static void replace_with_list(void *target, const char *path, const char *first, va_list rest, int more)
{
    va_list counting;
    va_copy(counting, rest);
    int count = more;
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    void *words[MAX(count, CPU_LEAST_ARGUMENTS)];
    for (int i = 0; i < MAX(count, CPU_LEAST_ARGUMENTS); i++)
        words[i] = i < count ? va_arg(rest, void *) : NULL;
    unpin();
    cpu_spread_call(target, (void *)path, (void *)first, count, words);
}

#define LIST_REPLACER(name, more)                                                                            \
    static int unpinned_##name(const char *path, const char *first, ...)                                     \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, first);                                                                               \
        replace_with_list(targets.name, path, first, rest, more);                                            \
        va_end(rest);                                                                                        \
        return -1;                                                                                           \
    }

STARTERS(STARTER)
REPLACERS(REPLACER)
LIST_REPLACERS(LIST_REPLACER)

#define LIST_DETOUR(name, more) {#name, unpinned_##name, &targets.name},
#define DETOUR(result, name, ...) LIST_DETOUR(name, 0)
static const struct detour {
    const char *name;
    void *function, **target;
} detours[] = {STARTERS(DETOUR) REPLACERS(DETOUR) LIST_REPLACERS(LIST_DETOUR)};

void offspring_watch(const struct elf_object *object)
{
    struct elf_cursor cursor = {.at = object->calls, .in_calls = true};
    while (elf_next_reference(object, &cursor)) {
        const struct elf_reference *call = &cursor.reference;
        for (size_t i = 0; call->symbol->st_shndx == SHN_UNDEF && i < REGUL_COUNT(detours); i++)
            if (call->name[0] == detours[i].name[0] && strcmp(call->name, detours[i].name) == 0)
                rebind_detour(object, call, detours[i].function, detours[i].target);
    }
}
