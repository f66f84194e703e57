#include "ompt_tool/interpose/runtime_hooks.h"

#include <string.h>

#include "libregul/base/guard.h"
#include "libregul/base/util.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/interpose/kmp.h"
#include "ompt_tool/loader/hook.h"
#include "ompt_tool/loader/redirect.h"

/* The lists hold the beginnings of names. */
static const char *const entry_points[] = {"GOMP_", "GOACC_", "omp_",  "ompc_",
                                           "kmp_",  "kmpc_",  "__kmp", "__tgt_"};

/* These need no team, so a carried share can call the real ones. */
static const char *const harmless[] = {
    "GOMP_atomic_",
    "GOMP_critical_",
    "GOMP_PLUGIN_",
    "__kmpc_atomic_",
    "__kmpc_critical",
    "__kmpc_end_critical",
    "__kmpc_flush",
    "__kmpc_global_thread_num",
    "__kmpc_ok_to_fork",
    "omp_init_lock",
    "omp_destroy_lock",
    "omp_set_lock",
    "omp_unset_lock",
    "omp_test_lock",
    "omp_get_wtick",
    "omp_get_cancellation",
    "omp_get_max_task_priority",
    "omp_get_num_places",
    "omp_get_place_",
    "omp_get_supported_active_levels",
    "omp_is_initial_device",
};

/* These may start, end or place the calling thread's workers, or change how they wait. */
static const char *const pool_changers[] = {"GOMP_parallel", "GOMP_teams", "__kmpc_fork_",
                                            "omp_pause_",    "kmp_set_",   "kmpc_set_"};

/* The real types are in the files that define them. Only the addresses are needed here. */
#define DECLARE(name) void name(void);
#define ADDRESS(name) name,
WRAPPED_ENTRIES(DECLARE)
HOOKED_ENTRIES(DECLARE)
static void (*const wrappers[])(void) = {WRAPPED_ENTRIES(ADDRESS) HOOKED_ENTRIES(ADDRESS)};

static bool begins_with(const char *name, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (prefixes[i][0] == name[0] && strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

#define BEGINS_WITH(name, prefixes) begins_with(name, prefixes, REGUL_COUNT(prefixes))

static bool needs_hook(const char *name)
{
    return BEGINS_WITH(name, entry_points) && !BEGINS_WITH(name, harmless);
}

static void *enter_wrapper(const struct hook *hook)
{
    routed_runtime = hook->runtime->kept_loaded ? hook->runtime : loader_keep_loaded(hook->runtime);
    return hook->wrapper;
}

static void *enter_runtime(const struct hook *hook)
{
    struct share *share = self.share;
    if (share && share->runtime == hook->runtime)
        GUARD(home_unknown_entry, home_join(share, hook->name));
    team_need_runtime_barrier();
    return hook->target;
}

static void *enter_taskloop(const struct hook *hook)
{
    enter_runtime(hook);
    team_note_task();
    return hook->target;
}

static void *enter_pool_changer(const struct hook *hook)
{
    enter_runtime(hook);
    kmp_push_clauses(hook->runtime, NULL);
    team_forget_pool(hook->runtime);
    return hook->target;
}

/* The clause belongs to the next fork, which must therefore be the runtime's own. */
static void *enter_unknown_push(const struct hook *hook)
{
    enter_pool_changer(hook);
    pushed_clauses.unknown = true;
    return hook->target;
}

static void *enter_set_defaults(const struct hook *hook)
{
    compatibility_rule_out_carry("the program changes libomp's settings with kmp_set_defaults");
    return enter_pool_changer(hook);
}

struct installation {
    struct runtime *runtime;
    bool complete;
};

/* An old version of a function is another function, and is not wrapped. */
static void *find_wrapper(const struct runtime *runtime, const struct definition *definition)
{
    for (size_t entry = 0; entry < REGUL_COUNT(wrappers); entry++)
        if (runtime->entries[entry] == definition->function &&
            strcmp(entry_names[entry], definition->name) == 0)
            return wrappers[entry];
    return NULL;
}

static void *choose_hook(const struct definition *definition, void *context)
{
    struct installation *installation = context;
    const char *name = definition->name;
    if (!needs_hook(name))
        return NULL;
    struct hook hook = {enter_runtime, name, definition->function,
                        find_wrapper(installation->runtime, definition), installation->runtime};
    if (hook.wrapper)
        hook.enter = enter_wrapper;
    else if (strncmp(name, "__kmpc_push_", strlen("__kmpc_push_")) == 0)
        hook.enter = enter_unknown_push;
    else if (strncmp(name, "GOMP_taskloop", strlen("GOMP_taskloop")) == 0)
        hook.enter = enter_taskloop;
    else if (strstr(name, "_set_defaults"))
        hook.enter = enter_set_defaults;
    else if (BEGINS_WITH(name, pool_changers))
        hook.enter = enter_pool_changer;
    void *address = hook_create(hook);
    installation->complete &= address != NULL;
    return address;
}

/* A runtime's calls of its own functions are part of a call that regul has already passed on. */
static bool bind_to_itself(const struct elf_object *object)
{
    bool bound = true;
    for (struct elf_cursor cursor = {0}; elf_next_reference(object, &cursor);) {
        const struct elf_reference *reference = &cursor.reference;
        const Elf64_Sym *symbol = reference->symbol;
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
            needs_hook(reference->name))
            bound &= elf_rebind(object, reference->slot, (void *)(object->base + symbol->st_value));
    }
    return bound;
}

static bool can_take_shares_home(const struct runtime *runtime)
{
    return runtime->entries[ENTRY_GOMP_parallel_start] && runtime->entries[ENTRY_GOMP_parallel_end] &&
           runtime->entries[ENTRY_GOMP_barrier];
}

void runtime_hooks_install(struct runtime *runtime)
{
    if (!runtime_is_separate_library(runtime) || !can_take_shares_home(runtime))
        return;
    compatibility_read_variables();
    struct installation installation = {runtime, true};
    runtime->hooked = bind_to_itself(&runtime->object) &&
                      redirect_functions(&runtime->object, choose_hook, &installation) &&
                      installation.complete;
}
