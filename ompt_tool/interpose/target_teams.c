/* The target and teams constructs. A thread within one is the first of a new set of threads, with another
 * pool of workers, though the runtime says that it is outside any region. */
#include <stdarg.h>

#include "libregul/base/util.h"
#include "ompt_tool/arch/cpu.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/interpose/kmp.h"

#define GOMP_TARGET_NOWAIT 1

static struct runtime *enter(const char *name)
{
    struct runtime *runtime = wrapper_take_route();
    if (self.share && self.share->runtime == runtime)
        home_join(self.share, name);
    team_need_runtime_barrier();
    team_forget_pool(runtime);
    target_or_teams_depth++;
    return runtime;
}

static void leave(const struct runtime *runtime)
{
    target_or_teams_depth--;
    team_forget_pool(runtime);
}

HOOKED_WRAPPER(void, GOMP_target, int device, void *code, void *unused, size_t count, void *addresses,
               void *sizes, void *kinds)
{
    struct runtime *runtime = enter(__func__);
    REAL(runtime, GOMP_target)(device, code, unused, count, addresses, sizes, kinds);
    leave(runtime);
}

/* A target task may run at any later time, so the thread counts as within the construct from now on. */
HOOKED_WRAPPER(void, GOMP_target_ext, int device, void *code, size_t count, void *addresses, void *sizes,
               void *kinds, unsigned flags, void *depend, void *arguments)
{
    struct runtime *runtime = enter(__func__);
    REAL(runtime, GOMP_target_ext)(device, code, count, addresses, sizes, kinds, flags, depend, arguments);
    leave(runtime);
    if (flags & GOMP_TARGET_NOWAIT && !target_or_teams_depth)
        target_or_teams_depth++;
}

HOOKED_WRAPPER(void, GOMP_teams_reg, void *code, void *data, unsigned teams, unsigned limit, unsigned flags)
{
    struct runtime *runtime = enter(__func__);
    REAL(runtime, GOMP_teams_reg)(code, data, teams, limit, flags);
    leave(runtime);
}

HOOKED_WRAPPER(void, __kmpc_fork_teams, struct kmp_location *location, int32_t count, void *code, ...)
{
    struct runtime *runtime = enter(__func__);
    void *words[1 + MAX(count, CPU_MIN_ARGUMENTS)];
    va_list arguments;
    va_start(arguments, code);
    kmp_collect_words(words, code, count, arguments);
    va_end(arguments);
    kmp_push_clauses(runtime, location);
    cpu_call_with_array(runtime->entries[ENTRY___kmpc_fork_teams], location, (void *)(intptr_t)count,
                        count + 1, words);
    leave(runtime);
}
