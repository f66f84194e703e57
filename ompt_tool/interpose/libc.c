#include "ompt_tool/interpose/libc.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "libregul/base/util.h"
#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/control/lifecycle.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/fold/team.h"
#include "ompt_tool/loader/hook.h"
#include "ompt_tool/loader/redirect.h"

#define MAX_NAMES 256

// clang-format off
/* These read or change what the kernel keeps for a thread, or leave the share for good. */
static const char *const thread_dependent[] = {
    "sigprocmask", "pthread_sigmask", "sigblock", "siggetmask", "sigsetmask", "sighold", "sigrelse",
    "sigpending", "sigsuspend", "sigwait", "sigwaitinfo", "sigtimedwait", "signalfd", "sigaltstack",
    "raise", "gsignal", "abort", "pthread_kill", "pthread_sigqueue", "tgkill", "getpriority", "setpriority",
    "nice", "sched_getparam", "sched_setparam", "sched_getscheduler", "sched_getattr", "pthread_getschedparam",
    "pthread_setschedprio", "pthread_getname_np", "pthread_setname_np", "arch_prctl", "getrusage", "setuid",
    "setgid", "seteuid", "setegid", "setreuid", "setregid", "setresuid", "setresgid", "setfsuid", "setfsgid",
    "setgroups", "capset", "getcontext", "setcontext", "swapcontext", "longjmp", "siglongjmp", "longjmp_chk",
    "exit", "pthread_exit", "thrd_exit",
};
static const char *const vfork_functions[] = {
    "vfork",
};
static const char *const protection_keys[] = {
    "pkey_alloc", "pkey_set",
};
// clang-format on

static const struct detour *const detour_lists[] = {libc_thread_detours, libc_affinity_detours,
                                                    libc_own_mask_detours, libc_signal_detours,
                                                    libc_resource_detours};

static void *enter_thread_dependent(const struct hook *hook)
{
    home_move(hook->name);
    team_note_signal_mask();
    return hook->target;
}

static void *enter_vfork(const struct hook *hook)
{
    enter_thread_dependent(hook);
    lifecycle_before_new_process();
    libc_before_vfork();
    return hook->target;
}

/* A thread's rights to each key lie in a register, which no system call reads. */
static void *enter_protection_keys(const struct hook *hook)
{
    compatibility_rule_out_carry("the program uses memory protection keys");
    return enter_thread_dependent(hook);
}

static const struct hook_list {
    void *(*enter)(const struct hook *hook);
    const char *const *names;
    size_t count;
} hook_lists[] = {
    {enter_thread_dependent, thread_dependent, REGUL_COUNT(thread_dependent)},
    {enter_vfork, vfork_functions, REGUL_COUNT(vfork_functions)},
    {enter_protection_keys, protection_keys, REGUL_COUNT(protection_keys)},
};

struct redirection {
    const char *name;
    void *(*enter)(const struct hook *hook);
    const struct detour *detour; /* or NULL */
};

/* libc has thousands of symbols, and every program with a runtime waits for this. So the names are sorted. */
struct installation {
    struct redirection redirections[MAX_NAMES];
    size_t count;
    bool complete;
};

static int compare_names(const void *first, const void *second)
{
    return strcmp(((const struct redirection *)first)->name, ((const struct redirection *)second)->name);
}

static void add(struct installation *installation, struct redirection redirection)
{
    assert(installation->count < MAX_NAMES);
    installation->redirections[installation->count++] = redirection;
}

/* An old version of a function may take other arguments, and so gets a hook in place of the detour. */
static void *choose_replacement(const struct definition *definition, void *context)
{
    struct installation *installation = context;
    struct redirection key = {.name = definition->name + (strncmp(definition->name, "__", 2) == 0 ? 2 : 0)};
    const struct redirection *found =
        bsearch(&key, installation->redirections, installation->count, sizeof key, compare_names);
    if (!found)
        return NULL;
    const struct detour *detour = found->detour;
    if (detour && *detour->real && (*detour->real == definition->function || !definition->old_version))
        return detour->function;
    void *address = hook_create((struct hook){found->enter, found->name, definition->function, NULL, NULL});
    installation->complete &= address != NULL;
    return address;
}

static bool redirect_library(const struct elf_object *library)
{
    struct installation installation = {.complete = true};
    for (size_t i = 0; i < REGUL_COUNT(detour_lists); i++)
        for (const struct detour *detour = detour_lists[i]; detour->name; detour++) {
            if (!*detour->real)
                *detour->real = elf_lookup(library, detour->name, elf_hash(detour->name));
            add(&installation, (struct redirection){detour->name, enter_thread_dependent, detour});
        }
    for (size_t i = 0; i < REGUL_COUNT(hook_lists); i++)
        for (size_t j = 0; j < hook_lists[i].count; j++)
            add(&installation, (struct redirection){hook_lists[i].names[j], hook_lists[i].enter, NULL});
    qsort(installation.redirections, installation.count, sizeof(struct redirection), compare_names);
    return redirect_functions(library, choose_replacement, &installation) && installation.complete;
}

struct search {
    bool (*matches)(const struct elf_object *object);
    struct elf_object object;
};

static int find_definer(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    elf_open(&search->object, info);
    return search->matches(&search->object);
}

/* Before glibc 2.34 the thread functions are in libpthread, which comes first in the search order. */
bool libc_redirect(void)
{
    struct search libc = {.matches = elf_is_libc}, threads = {.matches = elf_is_libpthread};
    if (!elf_each_object(find_definer, &libc))
        return false;
    bool separate = elf_each_object(find_definer, &threads) && threads.object.start != libc.object.start;
    return (!separate || redirect_library(&threads.object)) && redirect_library(&libc.object);
}
