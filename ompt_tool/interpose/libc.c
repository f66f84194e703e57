#include "ompt_tool/interpose/libc.h"

#include <string.h>

#include "ompt_tool/control/compatibility.h"
#include "ompt_tool/fold/affinity.h"
#include "ompt_tool/fold/carrier.h"
#include "ompt_tool/fold/home.h"
#include "ompt_tool/interpose/patterns.h"
#include "ompt_tool/loader/hook.h"
#include "ompt_tool/loader/redirect.h"

/* Only these libraries define them. */
#define LIBC_MARKER "gnu_get_libc_version"
#define THREADS_MARKER "__pthread_get_minstack"

/* These read or change what the kernel keeps for a thread, or leave the share for good. */
static const char *const thread_dependent[] = {
    "sigprocmask",
    "pthread_sigmask",
    "sigblock",
    "sig[gs]etmask",
    "sighold",
    "sigrelse",
    "sigpending",
    "sigsuspend",
    "sigwait*",
    "sigtimedwait",
    "signalfd",
    "sigaltstack",
    "raise",
    "gsignal",
    "abort",
    "pthread_kill",
    "pthread_sigqueue",
    "tgkill",
    "[gs]etpriority",
    "nice",
    "sched_[gs]et[ps]*",
    "sched_[gs]etattr",
    "pthread_[gs]etsched*",
    "pthread_[gs]etname_np",
    "prctl",
    "arch_prctl",
    "getrusage",
    "set*[ug]id",
    "setgroups",
    "capset",
    "unshare",
    "setns",
    "[gs]etcontext",
    "swapcontext",
    "longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "fork",
    "vfork",
    "exit",
    "pthread_exit",
    "thrd_exit",
};
/* These hand on the caller's CPU mask from within libc, where no detour is in the way. */
static const char *const mask_passers[] = {"clone",       "timer_create", "mq_notify",  "getaddrinfo_a",
                                           "wordexp",     "aio_read*",    "aio_write*", "aio_fsync*",
                                           "lio_listio*", "_Fork"};
static const char *const executors[] = {"exec[lv]*", "fexecve"};
static const char *const protection_keys[] = {"pkey_*"};

static const struct detour *const detour_lists[] = {libc_thread_detours, libc_affinity_detours,
                                                    libc_signal_detours};

static bool redirected;

static void *enter_thread_dependent(const struct hook *hook)
{
    home_move(hook->name);
    sigsys_unblocked = false;
    return hook->target;
}

/* The thread is pinned again with its team's next call. */
static void *enter_mask_passer(const struct hook *hook)
{
    home_move(hook->name);
    if (own_entry)
        affinity_restore(own_entry);
    return hook->target;
}

static void *enter_executor(const struct hook *hook)
{
    home_move(hook->name);
    affinity_restore_in_child(own_entry);
    return hook->target;
}

/* A thread's rights to each key lie in a register, which no system call reads. */
static void *enter_protection_keys(const struct hook *hook)
{
    compatibility_rule_out_carry("the program uses memory protection keys");
    return enter_thread_dependent(hook);
}

/* An alias has the function's address. An old version may take other arguments, and so has no detour. */
static const struct detour *find_detour(const struct definition *definition, bool *usable)
{
    for (size_t i = 0; i < REGUL_COUNT(detour_lists); i++)
        for (const struct detour *detour = detour_lists[i]; detour->name; detour++) {
            bool alias = *detour->real == definition->function;
            if (alias ||
                (detour->name[0] == definition->name[0] && strcmp(detour->name, definition->name) == 0)) {
                *usable = alias || (*detour->real && !definition->old_version);
                return detour;
            }
        }
    return NULL;
}

static void *choose_replacement(const struct definition *definition, void *context)
{
    bool usable, *complete = context;
    const char *name = definition->name;
    const struct detour *detour = find_detour(definition, &usable);
    if (detour && usable)
        return detour->function;
    struct hook hook = {.name = name, .target = definition->function};
    hook.enter = detour || MATCHES(name, thread_dependent) ? enter_thread_dependent
                 : MATCHES(name, mask_passers)             ? enter_mask_passer
                 : MATCHES(name, executors)                ? enter_executor
                 : MATCHES(name, protection_keys)          ? enter_protection_keys
                                                           : NULL;
    void *address = hook.enter ? hook_create(hook) : NULL;
    *complete &= address || !hook.enter;
    return address;
}

static bool redirect_library(const struct elf_object *library)
{
    for (size_t i = 0; i < REGUL_COUNT(detour_lists); i++)
        for (const struct detour *detour = detour_lists[i]; detour->name; detour++)
            if (!*detour->real)
                *detour->real = elf_lookup(library, detour->name, elf_hash(detour->name));
    bool complete = true;
    return redirect_functions(library, choose_replacement, &complete) && complete;
}

struct search {
    const char *marker;
    struct elf_object object;
};

static int find_definer(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    elf_open(&search->object, info);
    return elf_defines(&search->object, search->marker);
}

/* Before glibc 2.34 the thread functions are in libpthread, which comes first in the search order. */
void libc_redirect(void)
{
    static bool tried;
    if (tried)
        return;
    tried = true;
    struct search libc = {.marker = LIBC_MARKER}, threads = {.marker = THREADS_MARKER};
    if (!elf_each_object(find_definer, &libc))
        return;
    bool separate = elf_each_object(find_definer, &threads) && threads.object.start != libc.object.start;
    redirected = (!separate || redirect_library(&threads.object)) && redirect_library(&libc.object);
}

bool libc_is_part(const struct elf_object *object)
{
    return elf_defines(object, LIBC_MARKER) || elf_defines(object, THREADS_MARKER);
}

bool libc_is_redirected(void)
{
    return redirected;
}
